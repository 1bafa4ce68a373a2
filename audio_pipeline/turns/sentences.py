"""Sentences, backchannels, and which sentences end a turn: what the prediction tasks take their labels from."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from audio_pipeline.values import Transcript, Utterance
from audio_pipeline.writing import ends_sentence

BACKCHANNELS = (
    *("yeah", "mm", "mm-hmm", "hmm", "uh-huh", "okay", "kay", "right"),
    *("yes", "yep", "oh", "uh", "um", "ah", "sure", "alright"),
)
# How other transcribers and Whisper write the same words. The benchmarks' labels use the list alone.
SPELLINGS = {
    **dict.fromkeys(("ok", "o.k", "'kay"), "okay"),
    **dict.fromkeys(("mhm", "mmhmm", "mm-hm", "mmhm"), "mm-hmm"),
    **{"hm": "hmm", "mmm": "mm", "uhm": "um", "umm": "um", "uhh": "uh", "yup": "yep"},
}
ANY_SPELLING = frozenset((*BACKCHANNELS, *SPELLINGS))
_EDGES = re.compile(r"^[^\w']+|[^\w']+$")


@lru_cache(maxsize=1 << 16)
def bare(text: str) -> str:
    """A token without case or the punctuation around it.

    >>> bare("Mm-hmm."), bare('"OK?"')
    ('mm-hmm', 'ok')
    """
    return _EDGES.sub("", text.replace("’", "'")).lower()


def standard(text: str) -> str:
    """A `bare` token, in the spelling that the models have learnt."""
    return SPELLINGS.get(token := bare(text), token)


def is_backchannel(texts: Iterable[str], backchannels: Collection[str] = BACKCHANNELS) -> bool:
    """Whether these tokens are all in the list, which holds `bare` tokens."""
    return all(token in backchannels for text in texts if (token := bare(text)))


@dataclass(frozen=True, slots=True)
class Sentence(Utterance):
    first: int  # the index of its first word in the transcript
    backchannel: bool

    @property
    def last(self) -> int:
        return self.first + len(self.words) - 1


def sentences(transcript: Transcript, backchannels: Collection[str] = BACKCHANNELS) -> list[Sentence]:
    """Utterances cut after each full stop or question mark, by start; in the given order if there are no times."""
    listed = {bare(text) for text in backchannels}
    found, offset = [], 0
    for utterance in transcript.utterances:
        words, first = utterance.words, 0
        for stop, word in enumerate(words, 1):
            if stop == len(words) or ends_sentence(word.text):
                part = words[first:stop]
                found.append(Sentence(part, offset + first, is_backchannel((w.text for w in part), listed)))
                first = stop
        offset += len(words)
    return found if transcript.timing == "none" else sorted(found, key=lambda one: (one.start, one.end))


def floor_sentences(everything: Sequence[Sentence]) -> Iterator[tuple[Sentence, bool]]:
    """The sentences that are no backchannels, each with whether another speaker takes the floor after it."""
    kept = [sentence for sentence in everything if not sentence.backchannel]
    for sentence, following in zip(kept, successors(kept), strict=True):
        yield sentence, following is not None and following.speaker != sentence.speaker


def successors(ordered: Sequence[Sentence]) -> list[Sentence | None]:
    """For each sentence, the next to start that also ends later. Leave the backchannels out first."""
    following: list[Sentence | None] = [None] * len(ordered)
    waiting: list[tuple[float, int]] = []  # their ends never rise, so those that a sentence outlasts lie on top
    for index, sentence in enumerate(ordered):
        end = sentence.end
        while waiting and not end <= waiting[-1][0]:  # without times, every sentence outlasts the one before
            following[waiting.pop()[1]] = sentence
        waiting.append((end, index))
    return following
