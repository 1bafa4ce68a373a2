"""What our network is given of each word: tokens as numbers, and the timing features on a logarithmic scale."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.turns.turn_end.dataset import Floats, Indices, Words
from audio_pipeline.turns.turn_end.timing import others_timing, own_timing

UNKNOWN = 0
_STEPS = np.geomspace(0.04, 2.5, 17)  # seconds


@dataclass(frozen=True)
class Inputs:
    tokens: NDArray[np.int32]  # (words, 3): the word itself, and the last two of whoever else spoke last
    timing: NDArray[np.float16]  # (words, features)


def encode(words: Words, vocabulary: Mapping[str, int]) -> Inputs:
    """At each word's end."""
    size, own = len(words.tokens), own_timing(words)
    others = encode_pauses(words, vocabulary, np.arange(size), np.zeros(size))
    # A network is slow to learn sharp steps in a number, and the word's own length is where they matter most.
    ramps = np.clip((own["duration"][:, None] - _STEPS[:-1]) / np.diff(_STEPS), 0, 1)
    return Inputs(others.tokens, np.hstack([_scaled(own), others.timing, ramps.astype(np.float16)]))


def encode_pauses(words: Words, vocabulary: Mapping[str, int], at: Indices, waits: Floats) -> Inputs:
    """After the words `at` and `waits` in which their speaker is silent. Only the others' part is new by then."""
    numbers = np.array([*(vocabulary.get(token, UNKNOWN) for token in words.tokens), UNKNOWN], np.int32)
    features, latest = others_timing(words, at, waits)
    return Inputs(numbers[np.stack([at, latest, np.append(words.before(), -1)[latest]], axis=1)], _scaled(features))


def _scaled(features: Mapping[str, Floats]) -> NDArray[np.float16]:
    return np.asarray(np.log(np.maximum(np.array(list(features.values())), 0) + 0.05).T, np.float16)
