"""Names and terms that the user lists. Spelling proposes where one may have been said, and the recogniser decides."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from audio_pipeline.errors import InputError
from audio_pipeline.speech.recognition.hypothesis import Hypothesis, shared_by_length
from audio_pipeline.transcript.writing import ends_sentence, split_words

# By how many nats a recogniser prefers its words first to last, with these in their place, to what it wrote.
Gain = Callable[[int, int, list[str]], float]

_MOST_TERMS, _LONGEST_TERM = 5000, 80
_ALIKE = 0.6  # the least likeness of sound, from 0 to 1, at which the recogniser is asked
_PER_SOUND = 2.0  # nats that a term is forgiven for each of its sounds, where it sounds just like what was written
_MOST = 20.0
# The recogniser's confidence in what it wrote, and how many times as much a term is then forgiven.
_BY_CONFIDENCE = (0, 0.4, 0.6, 1), (1.8, 0.92, 0.3, 0.25)
_SOUNDS = {
    "ph": "f",
    "c(?=[eiy])|z": "s",
    "ck|ch|[cq]": "k",
    "x": "ks",
    "y|e[eai]|ie": "i",
    "(?<=[aeiou])h(?![aeiou])": "",
    r"(.)\1+": r"\1",
}


@dataclass(frozen=True)
class _Proposal:
    first: int
    last: int  # one past
    words: list[str]
    allowance: float  # nats by which the term may be the less likely


def read_terms(path: Path) -> tuple[str, ...]:
    """A term a line, in any order. A spreadsheet's or a typist's separators divide terms too."""
    from audio_pipeline.formats.source import read_text

    terms = sorted({" ".join(one.split()) for one in re.split(r"[;\t\r\n]|,(?!\d)", read_text(path)) if _sound(one)})
    if not terms:
        raise InputError(f"{path} lists no terms")
    if len(terms) > _MOST_TERMS:
        raise InputError(f"{path} lists {len(terms):,} terms, and the limit is {_MOST_TERMS:,}")
    if long := next((term for term in terms if len(term) > _LONGEST_TERM), None):
        raise InputError(f"{path} must have one term a line, and one line begins {long[:40]!r}")
    return tuple(terms)


def with_terms(hypothesis: Hypothesis, terms: Sequence[str], gain: Gain, most: Gain | None = None) -> Hypothesis:
    """`hypothesis` with listed terms in place of words that sound like them, where the audio bears that out.

    Where `gain` is slow, `most` says quickly how large it can be.
    """
    hopeful = (p for p in _proposals(hypothesis, terms) if not most or most(p.first, p.last, p.words) > -p.allowance)
    judged = [(gain(p.first, p.last, p.words) + p.allowance, p) for p in hopeful]
    taken: list[tuple[float, _Proposal]] = []
    for merit, one in sorted(judged, key=lambda pair: -pair[0]):
        if merit > 0 and all(one.last <= other.first or other.last <= one.first for _, other in taken):
            taken.append((merit, one))
    words, confidence, times = list(hypothesis.words), list(hypothesis.confidence), list(hypothesis.times or ())
    for merit, one in sorted(taken, key=lambda pair: -pair[1].first):
        words[own := slice(one.first, one.last)] = one.words
        confidence[own] = [round(1 / (1 + math.exp(-merit / 4)), 3)] * len(one.words)
        if times:
            times[own] = shared_by_length(one.words, times[one.first][0], times[one.last - 1][1])
    return replace(hypothesis, words=words, confidence=confidence, times=times or None)


def _proposals(hypothesis: Hypothesis, terms: Sequence[str]) -> Iterator[_Proposal]:
    if not terms:
        return
    from rapidfuzz import process
    from rapidfuzz.distance import Indel

    words, listed = hypothesis.words, {_plain(term) for term in terms}
    longest = max(len(split_words(term)) for term in terms) + 2
    spans = [
        (first, last) for first in range(len(words)) for last in range(first + 1, min(first + longest, len(words)) + 1)
    ]
    right = {index for first, last in spans if _plain(*words[first:last]) in listed for index in range(first, last)}
    written = [_sound("".join(words[first:last])) for first, last in spans]
    likeness = process.cdist(list(map(_sound, terms)), written, scorer=Indel.normalized_similarity, dtype=np.float32)
    for term, row in zip(terms, likeness, strict=True):
        tried: set[int] = set()
        for index in sorted(np.flatnonzero(row >= _ALIKE), key=lambda index: -row[index]):
            first, last = spans[index]
            own, plain = set(range(first, last)), _plain(*words[first:last])
            if own & tried:  # these words are more like the term with a neighbour, or without one
                continue
            tried |= own
            within_a_longer_term = set(plain.split()) & set(_plain(term).split()) and not own <= right
            if (own & right and not within_a_longer_term) or _is_inflected(plain, _plain(term)):
                continue
            sure = math.prod(hypothesis.confidence[first:last])
            allowance = min(_PER_SOUND * len(_sound(term)), _MOST) * (row[index] - 0.5) / 0.5
            if row[index] < 1:  # more than a matter of spelling
                allowance *= np.interp(sure, *_BY_CONFIDENCE)
            elif first and words[first].istitle() and not ends_sentence(words[first - 1]):
                allowance = _MOST  # a name, which the user knows how to spell
            # What was written has the probability `sure`, so nothing else has more than the rest.
            if sure < (1.001 - sure) * math.exp(allowance):
                yield _Proposal(first, last, _in_place(term, words, first, last), float(allowance))


def _in_place(term: str, words: Sequence[str], first: int, last: int) -> list[str]:
    """The term's words, with the punctuation and the sentence's capital of those that it replaces."""
    before, after = re.findall(r"^\W*", words[first])[0], re.findall(r"(?:'s)?[^\w%+#]*$", words[last - 1])[0]
    if term.islower() and words[first].istitle() and (not first or ends_sentence(words[first - 1])):
        term = term[0].upper() + term[1:]
    return split_words(before + term.removesuffix(after[:1]).removesuffix("'s" * after.startswith("'s")) + after)


def _is_inflected(written: str, term: str) -> bool:
    """Whether they differ only in an ending, as "headaches" and "headache" do."""
    short, long = sorted((written, term), key=len)
    return long.startswith(short) and long.removeprefix(short) in ("s", "es", "d", "ed", "ing", "ly", " s")


def _plain(*words: str) -> str:
    return " ".join(re.findall(r"\w+", " ".join(words).casefold()))


@lru_cache(maxsize=1 << 16)
def _sound(text: str) -> str:
    """A spelling without the choices that seldom change a word's sound.

    >>> _sound("Sofia Kerr"), _sound("Sophía Cur")
    ('sofiaker', 'sofiakur')
    """
    sound = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
    for spelling, plain in _SOUNDS.items():
        sound = re.sub(spelling, plain, sound)
    return sound
