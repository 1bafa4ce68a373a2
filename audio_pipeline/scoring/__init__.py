"""How good a transcript is: counts of errors that add up across recordings. docs/metrics.md defines each."""

from audio_pipeline.scoring.alignment import Alignment, align
from audio_pipeline.scoring.corpus import Scores, compare, score
from audio_pipeline.scoring.counts import METRICS, ErrorCounts
from audio_pipeline.scoring.normalize import NORMALIZATIONS, Normalization
from audio_pipeline.scoring.recording import score_recording
from audio_pipeline.scoring.summary import compare_counts, summarize

__all__ = [
    "METRICS",
    "NORMALIZATIONS",
    "Alignment",
    "ErrorCounts",
    "Normalization",
    "Scores",
    "align",
    "compare",
    "compare_counts",
    "score",
    "score_recording",
    "summarize",
]
