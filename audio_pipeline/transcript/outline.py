"""What is known of a stored transcript without loading it."""

from dataclasses import dataclass

from audio_pipeline.transcript.language import detect_language
from audio_pipeline.transcript.values import Timing, Transcript


@dataclass(frozen=True)
class Outline:
    words: int
    segments: int
    speakers: int
    timing: Timing
    language: str | None  # None where it is not stated, and the words do not tell
    end: float  # of the last word or segment; 0 where there are no times
    detected: bool = False  # whether `language` is what the words read as

    @classmethod
    def of(cls, transcript: Transcript) -> "Outline":
        words, segments = transcript.words, transcript.segments
        ends = [segment.end for segment in segments] + [word.end for word in words if word.end > 0]
        # Words and segments from separate files may name the same people differently.
        speakers = max(len({word.speaker for word in words}), len({segment.speaker for segment in segments}))
        language = transcript.language or detect_language(words)
        end, detected = max(ends, default=0), not transcript.language
        return cls(len(words), len(segments), speakers, transcript.timing, language, end, detected)
