"""References as a recogniser would give them: one stream of words, each still with its true speaker."""

import math
import random
import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from audio_pipeline.transcript import Word, merge_spans
from audio_pipeline.transcript.sentences import sentence_spans
from audio_pipeline.transcript.writing import ends_sentence

_FILLERS = frozenset({"uh", "um", "mm", "hmm", "mm-hmm", "uh-huh", "er", "ah", "eh", "huh", "mhm"})
_PAUSE = 0.13  # seconds
_PUNCTUATION = re.compile(r"[^\w'-]+")


def _sentences(words: Sequence[Word]) -> list[list[Word]]:
    """Each speaker's sentences, in order of their start."""
    sides: dict[str, list[Word]] = {}
    for word in words:
        sides.setdefault(word.speaker, []).append(word)
    found = [side[span] for side in sides.values() for span in sentence_spans(side)]
    return sorted(found, key=lambda sentence: sentence[0].start)


def _without_overlap(sentences: Sequence[Sequence[Word]]) -> list[list[Word]]:
    """Whoever began first is heard; of the others, what comes after."""
    heard, reached = [], -1.0
    for sentence in sentences:
        kept = []
        for word in sentence:
            if (word.start + word.end) / 2 > reached:
                kept.append(word)
                reached = word.end
        if kept:
            heard.append(kept)
    return heard


def _aligned_times(word: Word, rng: random.Random, spread: float) -> tuple[float, float]:
    """An aligner marks a word's edges a little inside the true ones, on a grid of 20 ms."""
    start, end = word.start + rng.gauss(0.03, spread), word.end - rng.gauss(0.03, spread)
    start = round(max(start, 0) * 50) / 50
    return start, max(round(end * 50) / 50, round(start + 0.02, 2))


def verbatim(words: Sequence[Word], rng: random.Random) -> tuple[Word, ...]:
    """Every word that one stream has room for, as it was transcribed."""
    stream: list[Word] = []
    for sentence in _without_overlap(_sentences(words)):
        for word in sentence:
            start, end = _aligned_times(word, rng, 0.03)
            start = max(start, round(stream[-1].end + 0.02, 2)) if stream else start
            stream.append(Word(word.text, start, max(end, round(start + 0.02, 2)), word.speaker))
    return tuple(stream)


def joined(words: Sequence[Word], pause: float = _PAUSE) -> tuple[Word, ...]:
    """As this package times words: those with less than a pause between them touch."""
    closed = (replace(a, end=b.start) if 0 < b.start - a.end < pause else a for a, b in pairwise(words))
    return (*closed, *words[-1:])


def tidied(
    words: Sequence[Word], rng: random.Random, jitter: tuple[float, float] = (0.03, 0.06), least: float = 0.5
) -> tuple[Word, ...]:
    """As a recogniser writes: its own punctuation, looser times, and fewer fillers, repeats and backchannels.

    It drops at `least` that share of them. Whisper drops most, and Parakeet few.
    """
    tidiness, spread = rng.uniform(least, 1), rng.uniform(*jitter)
    punctuation = rng.choice([0.0, 0.6, 0.8, 0.9, 0.9, 0.95, 0.95, 0.95])  # of sentences that get their full stop
    sentences, reached = [], -1.0
    for sentence in _sentences(words):
        kept: list[Word] = []
        for word in sentence:
            plain = _PUNCTUATION.sub("", word.text).lower()
            broken = plain.endswith("-") or (plain.isascii() and len(plain) == 1 and plain not in "ai")
            repeated = kept and kept[-1].text.lower() == plain
            if not (plain in _FILLERS or broken or repeated) or rng.random() > tidiness:
                longest = 0.25 + 0.09 * len(plain)  # references stretch some words over the silence after them
                kept.append(
                    Word(word.text.replace("_", ""), word.start, min(word.end, word.start + longest), word.speaker)
                )
        if kept and (len(kept) > 2 or rng.random() > tidiness * (0.9 if kept[0].start < reached + 0.2 else 0.3)):
            sentences.append(kept)
            reached = max(reached, kept[-1].end)

    stream: list[Word] = []
    for sentence in _without_overlap(sentences):
        texts = [word.text for word in sentence]
        if not stream or ends_sentence(stream[-1].text):
            texts[0] = texts[0][0].upper() + texts[0][1:]
        elif not re.match(r"I\b", texts[0]):
            texts[0] = texts[0][0].lower() + texts[0][1:]
        if rng.random() > punctuation:
            texts[-1] = texts[-1].rstrip(".?!,") + rng.choice(["", ","])
        elif not ends_sentence(texts[-1]) and rng.random() < 0.8:
            texts[-1] = texts[-1].rstrip(",-") + "."
        for index, (word, text) in enumerate(zip(sentence, texts, strict=True)):
            start, end = _aligned_times(word, rng, spread)
            if index == 0 and stream and rng.random() < 0.06:  # aligned to some sound that was not written down
                early = rng.uniform(max(stream[-1].end, start - 2), start)
                start, end = round(early, 2), rng.choice([end, round(early + end - start, 2)])
            start = max(start, stream[-1].end) if stream else start
            text = (text if punctuation else _PUNCTUATION.sub("", text).lower()) or word.text
            stream.append(Word(text, start, max(end, round(start + 0.02, 2)), word.speaker))
    return tuple(stream)


def retimed(words: Sequence[Word], spoken: Sequence[Word]) -> tuple[tuple[Word, ...], tuple[Word, ...]]:
    """Both, at a pace between a meeting's and an interview's, and with an aligner's worst mistake: across a pause,
    a sentence's last or first word is taken for a filler of the neighbour's that was not written down."""
    rng = random.Random(len(words))
    slowness, misaligned_share = rng.choice([0, 0, 1, 2]), rng.uniform(0, 0.15)
    turns = [
        (a, b) for a, b in pairwise(words) if b.start - a.end > 0.15 and (a.speaker != b.speaker or rng.random() < 0.1)
    ]
    cuts = [(a.end + b.start) / 2 for a, b in turns]
    delays = list(accumulate((round(slowness * rng.expovariate(1), 2) for _ in cuts), initial=0.0))

    def later(word: Word, delay: float | None = None) -> Word:
        delay = delays[bisect(cuts, word.start)] if delay is None else delay
        return Word(word.text, word.start + delay, word.end + delay, word.speaker)

    stream, heard = list(map(later, words)), list(map(later, spoken))
    for index, (a, b) in enumerate(pairwise(stream.copy())):
        if ends_sentence(a.text) and (pause := b.start - a.end) > 0.4 and rng.random() < misaligned_share:
            distance = round(pause - min(rng.uniform(0, 0.9), pause / 2), 2)
            place, delay, neighbour = (index, distance, b) if rng.random() < 0.65 else (index + 1, -distance, a)
            stream[place] = later(stream[place], delay)
            heard.append(replace(stream[place], speaker=neighbour.speaker))
    return tuple(stream), tuple(heard)


def two_party(words: Sequence[Word]) -> tuple[Word, ...]:
    """The talk of the two who say most, with the others' turns cut out of the time line."""
    pair = {name for name, _ in Counter(word.speaker for word in words).most_common(2)}
    kept = sorted((word for word in words if word.speaker in pair), key=lambda word: word.start)
    spans = iter(merge_spans(((word.start, word.end) for word in kept), gap=2.0))
    moved, cut, reached = [], 0.0, -1.0
    for word in kept:
        if word.start > reached:
            start, end = next(spans)
            cut += start - max(reached, 0) - 0.3 - start % 1.5  # leaves a pause of 0.3 to 1.8 s
            reached = end
        moved.append(replace(word, start=word.start - cut, end=word.end - cut))
    return tuple(moved)


def recognised(words: Sequence[Word], rng: random.Random) -> tuple[Word, ...]:
    """As Whisper and a wav2vec2 aligner would give a meeting, or a dialogue cut from it.

    A reference's long word is mostly a word and a silence, of which such an aligner marks the first 0.3 s or so.
    """
    sounded = tuple(
        replace(word, end=min(word.end, word.start + rng.lognormvariate(math.log(0.27 + 0.03 * len(word.text)), 0.35)))
        for word in words
    )
    heard = tidied(two_party(sounded) if rng.random() < 0.5 else sounded, rng, jitter=(0.015, 0.035))
    return retimed(heard, ())[0]
