"""Who holds the floor when. Times come from the diarization where there is one; words only say what was said."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from audio_pipeline.errors import InputError
from audio_pipeline.transcript import Segment, Transcript, Word, merge_segments
from audio_pipeline.transcript.backchannels import LONGEST, Backchannels
from audio_pipeline.transcript.language import language_of
from audio_pipeline.transcript.writing import QUESTION_MARKS, join_words

Kind = Literal["turn", "backchannel", "aside"]
_MAX_DISTANCE = 1.0  # seconds that a word may lie from its speaker's diarized speech and still belong to it


@dataclass(frozen=True)
class TurnRules:
    """The definitions that users may change. Times are seconds."""

    backchannels: tuple[str, ...] | None = None  # None: the language's own list
    min_pause: float = 0.2  # a speaker's silences up to this long lie inside a talkspurt
    max_backchannel: float = LONGEST  # for talk without words, or in a language without a list
    min_interruption: float = 0.5  # of overlap at a floor transfer

    def __post_init__(self) -> None:
        for name in ("min_pause", "max_backchannel", "min_interruption"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} must be at least 0 seconds, not {getattr(self, name)}")

    def backchannels_in(self, transcript: Transcript) -> Backchannels:
        return Backchannels.of(language_of(transcript), self.backchannels, self.max_backchannel)


@dataclass(frozen=True, slots=True)
class Talkspurt:
    """One speaker's speech between two silences."""

    speaker: str
    start: float
    end: float
    words: tuple[Word, ...]


@dataclass(frozen=True, slots=True)
class Turn:
    """A hold of the floor, or a talkspurt that does not take it: a `backchannel`, or an `aside` inside another's.

    Without times, `start`, `end`, `offset` and `latency` are NaN.
    """

    kind: Kind
    spurts: tuple[Talkspurt, ...]
    previous: str | None = None  # who held the floor when it began
    offset: float = math.nan  # floor-transfer offset: this turn's start less the previous turn's end
    interruption: bool = False
    latency: float = math.nan  # the same to the speaker's first sound, such as an "Okay." before the turn itself

    @property
    def speaker(self) -> str:
        return self.spurts[0].speaker

    @property
    def start(self) -> float:
        return self.spurts[0].start

    @property
    def end(self) -> float:
        return self.spurts[-1].end

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for spurt in self.spurts for word in spurt.words)

    @property
    def text(self) -> str:
        return join_words(word.text for word in self.words)

    @property
    def pauses(self) -> list[tuple[float, float]]:
        """The speaker's silences inside the turn."""
        return [(before.end, after.start) for before, after in pairwise(self.spurts) if after.start > before.end]


def talkspurts(transcript: Transcript, min_pause: float = TurnRules.min_pause) -> list[Talkspurt]:
    """By start, and between them holding every word. Without times, each utterance is one."""
    return list(transcript.derived(_talkspurts, min_pause))


def _talkspurts(transcript: Transcript, min_pause: float) -> list[Talkspurt]:
    if transcript.timing == "none" and transcript.words:
        return [Talkspurt(one.speaker, math.nan, math.nan, one.words) for one in transcript.utterances]
    words, gap = transcript.words, min_pause + 1e-6  # times in milliseconds do not subtract exactly
    spans = merge_segments(transcript.segments, gap)
    if words and {word.speaker for word in words}.isdisjoint(span.speaker for span in spans):
        spans = ()  # the two name people differently
    indices = list(_span_indices(words, spans)) if spans else [None] * len(words)
    if outside := [Segment(w.start, w.end, w.speaker) for w, at in zip(words, indices, strict=True) if at is None]:
        spans = merge_segments([*spans, *outside], gap)
        indices = list(_span_indices(words, spans))
    held: dict[int | None, list[Word]] = {}
    for word, at in zip(words, indices, strict=True):
        held.setdefault(at, []).append(word)
    return [Talkspurt(s.speaker, s.start, s.end, tuple(held.get(index, ()))) for index, s in enumerate(spans)]


def _span_indices(words: Sequence[Word], spans: Sequence[Segment]) -> Iterator[int | None]:
    """For each word, the index of its speaker's span that it overlaps most or lies nearest to, if within reach."""
    own: dict[str, tuple[list[float], list[int]]] = {}
    for index, span in enumerate(spans):
        starts, indices = own.setdefault(span.speaker, ([], []))
        starts.append(span.start)
        indices.append(index)
    for word in words:
        starts, indices = own.get(word.speaker, ([], []))
        at, found, least = bisect_right(starts, word.start), None, _MAX_DISTANCE
        if at and word.start < word.end <= spans[indices[at - 1]].end:  # as nearly all are
            yield indices[at - 1]
            continue
        for index in indices[max(at - 1, 0) : at + 1]:
            if (distance := max(spans[index].start, word.start) - min(spans[index].end, word.end)) < least:
                found, least = index, distance
        yield found


def _answers(spurt: Talkspurt, before: Talkspurt) -> bool:
    """Whether it follows another speaker's question, after which even a bare "yes" takes the floor."""
    asked = bool(before.words) and before.words[-1].text.endswith(QUESTION_MARKS)
    return asked and spurt.speaker != before.speaker and not spurt.end <= before.end


def find_turns(transcript: Transcript, rules: TurnRules | None = None) -> list[Turn]:
    """Turns, backchannels and asides, by start.

    >>> talk = [Segment(0, 4, "A"), Segment(1, 1.4, "B"), Segment(4.25, 7, "B")]
    >>> [(turn.kind, turn.speaker, turn.offset) for turn in find_turns(Transcript("x", segments=tuple(talk)))]
    [('turn', 'A', nan), ('backchannel', 'B', nan), ('turn', 'B', 0.25)]
    """
    rules = rules or TurnRules()
    backchannels = rules.backchannels_in(transcript)
    found: list[tuple[Turn, list[Talkspurt]]] = []
    floor: list[Talkspurt] = []  # the current turn so far
    answered = False  # whether anyone else has begun to speak since its last talkspurt did
    beside: list[Talkspurt] = []  # the backchannels and asides since it began
    for spurt in talkspurts(transcript, rules.min_pause):
        holder = floor[-1].speaker if floor else None
        asked = bool(floor and spurt.words) and not answered and _answers(spurt, floor[-1])
        brief = not asked and backchannels.match(spurt.words, spurt.end - spurt.start)
        if spurt.speaker == holder and not (brief and answered):
            floor.append(spurt)  # the holder's own "um" is no backchannel, unless it answers someone
            answered = False
        elif brief or (floor and spurt.end <= floor[-1].end):
            found.append((Turn("backchannel" if brief else "aside", (), holder), [spurt]))
            beside.append(spurt)
            answered = True
        else:
            end = floor[-1].end if floor else math.nan
            first = next((one for one in beside if one.speaker == spurt.speaker and one.end > end), spurt)
            offset, latency = round(spurt.start - end, 6), round(first.start - end, 6)
            floor, answered, beside = [spurt], False, []
            interrupts = offset < 0 and -offset >= rules.min_interruption
            found.append((Turn("turn", (), holder, offset, interrupts, latency), floor))
    return [replace(turn, spurts=tuple(spurts)) for turn, spurts in found]


def turn_id(recording: str, index: int) -> str:
    """Unique in a corpus, so that tables join on it alone. `index` is the place in `find_turns`."""
    return f"{recording}/t{index + 1}"


def turn_ids(transcript: Transcript, rules: TurnRules | None = None) -> list[str]:
    """For each word, the id of the turn, backchannel or aside that it is in."""
    ids: dict[int, str] = {}
    for index, turn in enumerate(find_turns(transcript, rules)):
        ids |= dict.fromkeys(map(id, turn.words), turn_id(transcript.recording, index))
    return [ids[id(word)] for word in transcript.words]
