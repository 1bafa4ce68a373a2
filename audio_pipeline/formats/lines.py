"""A transcript as people read it: its utterances with their notes in place, and the speech that has no words."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from audio_pipeline.formats.notes import UNTRANSCRIBED, as_typed, as_words, may_be_misread
from audio_pipeline.transcript import Segment, Transcript, Utterance, Word, merge_spans

# Seconds of speech without words that are worth showing: in a segment that has no word at all, and between words,
# where a diarizer runs on over pauses.
ALONE, BETWEEN_WORDS = 0.5, 2.0


class Aside(Word):
    """A note, or the mark of speech without words, where it stands among the words."""

    __slots__ = ()


def guarded(transcript: Transcript) -> Transcript:
    """With a mark before each word that a reader would take for a note or for markup."""
    if not transcript.derived(_needs_guards):
        return transcript
    texts = (text for said in transcript.utterances for text in as_words([word.text for word in said.words]))
    pairs = zip(transcript.words, texts, strict=True)
    return replace(transcript, words=tuple(w if w.text == text else replace(w, text=text) for w, text in pairs))


def _needs_guards(transcript: Transcript) -> bool:
    return may_be_misread(" ".join([word.text for word in transcript.words]))


def with_notes(transcript: Transcript, spell: Callable[[str], str] = as_typed) -> list[Word]:
    """The words, with each note as an `Aside` in its place."""
    words, items, done = transcript.words, list[Word](), 0
    for note in sorted(transcript.notes, key=attrgetter("before")):
        items += words[done : note.before]
        done, start, end = note.before, note.start, note.end
        if math.isnan(start) and transcript.timing != "none":
            follows = done < len(words) and words[done].utterance == note.utterance
            start = end = words[done].start if follows else items[-1].end if items else 0.0
        items.append(Aside(spell(note.text), start, end, note.speaker, note.utterance))
    return [*items, *words[done:]]


def lines(transcript: Transcript, *, speech: bool = False, spell: Callable[[str], str] = as_typed) -> list[Utterance]:
    """Utterances with their notes, by start if there are times. `speech` adds a line where speech has no words."""
    found = list(transcript.utterances)
    if transcript.notes:
        runs = groupby(with_notes(transcript, spell), attrgetter("utterance", "speaker"))
        found = [Utterance(tuple(run)) for _, run in runs]
    if speech:
        found += [Utterance((Aside(UNTRANSCRIBED, s.start, s.end, s.speaker),)) for s in wordless(transcript)]
    return found if transcript.timing == "none" else sorted(found, key=attrgetter("start"))


def spoken(line: Utterance) -> list[Word]:
    return [word for word in line.words if not isinstance(word, Aside)]


def wordless(transcript: Transcript) -> list[Segment]:
    """The speech that neither a word nor a note covers, where it lasts long enough to matter; by start.

    >>> wordless(Transcript("", (Word("so", 0.2, 1, "A"),), (Segment(0, 4, "A"), Segment(1, 1.6, "B"))))
    [Segment(start=1, end=1.6, speaker='B'), Segment(start=1, end=4, speaker='A')]
    """
    if not transcript.segments or (transcript.timing == "none" and transcript.words):
        return []
    if not transcript.words and not transcript.notes:
        return list(transcript.activity)
    spans: dict[str, list[tuple[float, float]]] = {}
    for word in with_notes(transcript, str):
        spans.setdefault(word.speaker, []).append((word.start, word.end))
    covered = {speaker: merge_spans(own) for speaker, own in spans.items()}
    return sorted(gap for whole in transcript.activity for gap in _gaps(whole, covered.get(whole.speaker, [])))


def _gaps(segment: Segment, covered: list[tuple[float, float]]) -> Iterator[Segment]:
    first = bisect_left(covered, segment.start, key=lambda span: span[1])
    inside = covered[first : bisect_left(covered, segment.end, key=lambda span: span[0])]
    edges = [segment.start, *(edge for span in inside for edge in span), segment.end]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if end - start >= (BETWEEN_WORDS if inside else ALONE):
            yield Segment(start, end, segment.speaker)
