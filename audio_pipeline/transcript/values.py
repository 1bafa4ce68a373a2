"""The values that every layer exchanges. Times are seconds from the start of the recording."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, cast

from audio_pipeline.transcript.writing import join_words

UNTIMED = math.nan

Timing = Literal["word", "utterance", "none"]


@dataclass(frozen=True, slots=True, order=True)
class Segment:
    """A stretch in which one speaker talks. Segments of different speakers may overlap."""

    start: float
    end: float
    speaker: str

    @property
    def duration(self) -> float:
        return self.end - self.start


def merge_spans(spans: Iterable[tuple[float, float]], gap: float = 0.0) -> list[tuple[float, float]]:
    """Sort (start, end) spans and join those that overlap or lie at most `gap` apart.

    >>> merge_spans([(3, 4), (0, 2), (1, 1.5), (2.5, 3)], gap=0.25)
    [(0, 2), (2.5, 4)]
    """
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= gap:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def merge_segments(segments: Iterable[Segment], gap: float = 0.0) -> tuple[Segment, ...]:
    """Join each speaker's segments that overlap or lie at most `gap` apart; sorted by start."""
    spans: dict[str, list[tuple[float, float]]] = {}
    for segment in segments:
        spans.setdefault(segment.speaker, []).append((segment.start, segment.end))
    return tuple(sorted(Segment(*span, name) for name, own in spans.items() for span in merge_spans(own, gap)))


@dataclass(frozen=True, slots=True)
class Word:
    """One token, with its punctuation attached."""

    text: str
    start: float = UNTIMED
    end: float = UNTIMED
    speaker: str = ""  # empty where the source names none
    utterance: int = 0  # shared by the words of one line, cue, segment or recognised sentence
    first_pass: str | None = None  # the speaker before correction, only where it was changed
    confidence: float | None = None  # the recogniser's, from 0 to 1


@dataclass(frozen=True, slots=True)
class Utterance:
    """Consecutive words of one speaker that the source keeps together."""

    words: tuple[Word, ...]

    @property
    def speaker(self) -> str:
        return self.words[0].speaker

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return max(word.end for word in self.words)

    @property
    def text(self) -> str:
        return join_words(word.text for word in self.words)


@dataclass(frozen=True, slots=True)
class Note:
    """What a transcriber wrote that is no word, such as `[laughs]`. It is never counted, scored or aligned."""

    text: str  # as it was written, brackets included
    start: float = UNTIMED
    end: float = UNTIMED
    speaker: str = ""
    utterance: int = 0  # the one that it was written in, which may have no words
    before: int = 0  # the index in `Transcript.words` of the word that follows it; their number if none does


@dataclass(frozen=True, slots=True)
class Tier:
    """Annotations that are nobody's talk, such as gaze or codes. They are carried along unchanged."""

    name: str
    annotations: tuple[tuple[float, float, str], ...] = ()  # start, end, text; a point ends where it starts


@dataclass(frozen=True)
class Transcript:
    """Who said what and when in one recording.

    `words` are in utterance order: utterance after utterance, so that overlapping talk is not interleaved.
    `segments` is speech activity known apart from the words (a diarization, an RTTM), and may be all there is.
    `timing` says what the words' times are worth: measured per word, spread over a timed utterance, or `UNTIMED`.
    """

    recording: str
    words: tuple[Word, ...] = ()
    segments: tuple[Segment, ...] = ()
    timing: Timing = "word"
    language: str | None = None  # a code in lower case, such as en
    notes: tuple[Note, ...] = ()
    tiers: tuple[Tier, ...] = ()
    unscored: tuple[tuple[float, float], ...] = ()  # spans that a reference wants left out of every score
    roles: tuple[tuple[str, str], ...] = ()  # speaker and role, where the file gives them

    @cached_property
    def utterances(self) -> tuple[Utterance, ...]:
        runs = groupby(self.words, key=lambda word: (word.utterance, word.speaker))
        return tuple(Utterance(tuple(words)) for _, words in runs)

    @cached_property
    def speakers(self) -> tuple[str, ...]:
        """Everyone who has a word or a segment, in order of first appearance."""
        names = [word.speaker for word in self.words] + [segment.speaker for segment in self.segments]
        return tuple(dict.fromkeys(names))

    @cached_property
    def activity(self) -> tuple[Segment, ...]:
        """When each speaker talks: the segments if there are any, else the words' own spans."""
        if self.segments or self.timing == "none":
            return merge_segments(self.segments)
        return merge_segments(Segment(w.start, w.end, w.speaker) for w in self.words if w.end > w.start)

    def derived[T](self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(self, *arguments)`, worked out once for all the outputs that need it. Nobody may change it."""
        if (key := (function, arguments)) not in self._derived:
            self._derived[key] = function(self, *arguments)
        return cast(T, self._derived[key])

    @cached_property
    def _derived(self) -> dict[Hashable, Any]:
        return {}


@dataclass(frozen=True)
class Recording:
    """One conversation of a corpus or folder, before any work is done on it."""

    id: str
    audio: tuple[Path, ...] = ()  # one file, or one per speaker's microphone; none in a text-only corpus
    reference: Transcript | None = None
    scored: tuple[tuple[float, float], ...] | None = None  # the UEM's spans; None scores all time
    split: str = "test"
    speakers: int | None = None  # how many, where known
    people: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # speaker -> person, role, ...
    notes: tuple[str, ...] = ()  # what the reader has to tell the user
