"""The table of steps, in the order in which they run."""

from typing import Any

from audio_pipeline.runner import reports, result_stages, speech_stages, styles, tables, turn_stages
from audio_pipeline.runner.steps import Step

# Each recording goes through a stretch of stages by itself. An experiment waits for every recording, and the stages
# below it wait for the experiment. A step's module is imported on every run, so it imports nothing heavy at its top.
STEPS: tuple[Step[Any], ...] = (
    speech_stages.DECODE,
    speech_stages.DIARIZE,
    speech_stages.TRANSCRIBE,
    turn_stages.ALIGN,
    result_stages.EXPORT,
    result_stages.SCORE,
    turn_stages.PROSODY,
    turn_stages.TURNS,
    styles.STYLES,
    reports.PLAYABLE,
    reports.REPORT,
    tables.TABLES,
    reports.INDEX,
)
