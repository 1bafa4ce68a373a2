"""The table of steps, in the order in which they run."""

from typing import Any

from audio_pipeline.runner import (
    correct,
    correction_lessons,
    dialogue,
    next_speaker,
    next_speaker_llm,
    reports,
    result_stages,
    speech_stages,
    styles,
    tables,
    train_corrector,
    tune_llm,
    turn_end,
    turn_stages,
)
from audio_pipeline.runner.steps import Step

# Each recording goes through a stretch of stages by itself. An experiment waits for every recording, and the stages
# below it wait for the experiment; but in a run with no train split, all stages come first. A step's module is
# imported on every run, so it imports nothing heavy at its top.
STEPS: tuple[Step[Any], ...] = (
    speech_stages.DECODE,
    speech_stages.DIARIZE,
    speech_stages.TRANSCRIBE,
    correct.CORRECT,
    turn_stages.ALIGN,
    result_stages.EXPORT,
    result_stages.SCORE,
    turn_stages.PROSODY,
    turn_stages.TURNS,
    turn_end.PREDICT,
    turn_end.TRAIN,
    turn_end.TURN_END,
    correction_lessons.TIME_REFERENCE,
    train_corrector.TRAIN,
    tune_llm.TUNE,
    styles.STYLES,
    dialogue.TRAIN,
    next_speaker.TRAIN,
    next_speaker.PREDICT,
    reports.PLAYABLE,
    reports.REPORT,
    next_speaker.SCORE,
    next_speaker_llm.BENCHMARK,
    dialogue.STUDY,
    tables.TABLES,
    reports.INDEX,
)
