"""Our trained turn-end model, applied without torch. `network.py` defines and trains the same layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.errors import ModelError
from audio_pipeline.features.compiled import compiled
from audio_pipeline.turns.arrays import load_arrays, sigmoid
from audio_pipeline.turns.turn_end import SHIPPED, SHIPPED_VOICE
from audio_pipeline.turns.turn_end.dataset import PAUSES, TASKS, WAITS, Examples, Flags, Floats
from audio_pipeline.turns.turn_end.inputs import Inputs, encode, encode_pauses
from audio_pipeline.turns.turn_end.timing import ctc_aligned
from audio_pipeline.turns.turn_end.voice import VoiceModel

States = NDArray[np.float32]


@dataclass(frozen=True)
class TurnEndModel:
    """`arrays` holds `words`, `language`, `thresholds`, the `recordings` that it was trained on, and the weights.

    The weights are those of one or more networks, along the first axis. Their log odds are averaged.
    """

    arrays: Mapping[str, NDArray[Any]]
    voice: VoiceModel | None = None

    @classmethod
    def load(cls, path: Path = SHIPPED, voice: Path | None = SHIPPED_VOICE) -> "TurnEndModel":
        arrays = load_arrays(path)
        if "thresholds" not in arrays or "lstm.weight_hh_l0" not in arrays:
            raise ModelError(f"{path} is not a turn-end model")
        return cls(arrays, VoiceModel.load(voice) if voice else None)

    def thresholds(self, examples: Examples, task: str) -> Floats:
        """At each word, the log odds from which the answer is `take`. A CTC aligner's times have their own."""
        found: Floats = self.arrays["thresholds"][ctc_aligned(examples.words).astype(int), TASKS.index(task)]
        return found

    def has_met(self, recording: str) -> bool:
        return recording in self.arrays["recordings"]

    def reads(self, language: str) -> bool:
        """Whether it knows this language's words. If not, it goes by the timing alone."""
        return language == str(self.arrays["language"])

    def predict(self, examples: Examples) -> tuple[Floats, NDArray[np.bool_]]:
        """The probability of `take` at every word, and the decision."""
        odds = self.with_voice(examples, self.odds(examples, ["all_words"])["all_words"])
        return sigmoid(odds), odds >= self.thresholds(examples, "all_words")

    def with_voice(self, examples: Examples, odds: Floats) -> Floats:
        """Revised by prosody, if there is any and this is not a recording that its weights were fitted to."""
        if self.voice and examples.prosody and examples.recording not in self.voice.recordings:
            return self.voice.revise(odds, examples.prosody)
        return odds

    def odds(self, examples: Examples, tasks: Sequence[str], *, only_asked: bool = False) -> dict[str, Floats]:
        """Log odds of `take` at every word, were it one that the task asks about.

        With `only_asked`, a task that waits has NaN at the many words that no such pause follows.
        """
        if examples.odds:
            return {task: examples.odds[task] for task in tasks}
        vocabulary = self._vocabulary if self.reads(examples.language) else {}
        waits, needed = np.array(list(PAUSES.values())), [WAITS.get(task) for task in tasks]
        paused = ((examples.labels.pause[:, None] >= waits) | (not only_asked)) & [wait in needed for wait in waits]
        at, column = np.nonzero(paused)
        now = encode(examples.words, vocabulary)
        later = encode_pauses(examples.words, vocabulary, at, waits[column]) if len(at) else None
        found = np.mean([one.odds(examples, now, later, paused) for one in self._networks], axis=0, dtype=float)
        columns = ["all_words", "boundaries", *PAUSES.values()]
        return {task: found[:, columns.index(WAITS.get(task, task))] for task in tasks}

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.arrays["words"].tolist())}

    @cached_property
    def _networks(self) -> list["_Network"]:
        weights = {name: array.astype(np.float32) for name, array in self.arrays.items() if "." in name}
        return [_Network(dict(zip(weights, own, strict=True))) for own in zip(*weights.values(), strict=True)]


class _Network:
    def __init__(self, weights: Mapping[str, States]) -> None:
        self._weights = weights
        self._recurrent = np.ascontiguousarray(weights["lstm.weight_hh_l0"].T)

    def odds(self, examples: Examples, now: Inputs, later: Inputs | None, paused: Flags) -> States:
        """A column for every word, one for boundaries and one for each of `PAUSES`. `later` is of those `paused`."""
        words = np.hstack([self._weights["own.weight"][now.tokens[:, 0]], self._others(now.tokens)])
        read = self._layer("mix", self._input_layer("now", words, now.timing))
        states = self._layer("join", np.hstack([read, self._lstm(read, examples)]))
        after = np.full(paused.shape, np.nan, np.float32)
        if later:
            at, column = np.nonzero(paused)
            during_pause = self._input_layer("later", self._others(later.tokens), later.timing)
            joined = self._layer("rejoin", np.hstack([states[at], during_pause]))
            after[paused] = self._linear("pauses", joined)[np.arange(len(at)), column]
        return np.hstack([self._linear("answers", states, 2), after])  # the other answers only serve training

    def _others(self, tokens: NDArray[np.int32]) -> States:
        return np.hstack([self._weights["other.weight"][column] for column in tokens.T[1:]])

    def _linear(self, name: str, inputs: States, outputs: int | None = None) -> States:
        found = inputs @ self._weights[f"{name}.weight"][:outputs].T
        found += self._weights[f"{name}.bias"][:outputs]
        return found

    def _layer(self, name: str, inputs: States) -> States:
        return np.maximum(found := self._linear(name, inputs), 0, out=found)

    def _input_layer(self, name: str, embedded: States, timing: NDArray[np.float16]) -> States:
        standard = (timing - self._weights[f"{name}.mean"]) / self._weights[f"{name}.spread"]
        return self._layer(name, np.hstack([embedded, standard]))

    def _lstm(self, inputs: States, examples: Examples) -> States:
        """The LSTM, over each speaker's words."""
        weights, states = self._weights, np.empty_like(inputs)
        driven = inputs @ weights["lstm.weight_ih_l0"].T
        driven += weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
        for own in examples.words.sides:
            _recur(driven, self._recurrent, own, states)
        return states


@compiled
def _recur(driven: States, recurrent: States, rows: NDArray[np.int64], states: States) -> None:
    """Fill in `states` at `rows`. `driven` has the inputs' part of the input, forget, cell and output gates."""
    f32, width = np.float32, len(recurrent)

    def tanh(x: np.float32) -> np.float32:
        """To 1e-6, by Lambert's continued fraction at half of x. Unlike the C library's, this can be vectorised."""
        half = min(max(x, f32(-9)), f32(9)) * f32(0.5)
        square = half * half
        top = half * (f32(135135) + square * (f32(17325) + square * (f32(378) + square)))
        bottom = f32(135135) + square * (f32(62370) + square * (f32(3150) + square * f32(28)))
        return f32(2) * top * bottom / (bottom * bottom + top * top)

    def sigmoid(x: np.float32) -> np.float32:
        return f32(0.5) + f32(0.5) * tanh(f32(0.5) * x)

    state, cell = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for row in rows:
        gates = driven[row].copy()
        for j in range(0, width, 4):  # four at a time, so that the gates are read and written less often
            a, b, c, d = state[j], state[j + 1], state[j + 2], state[j + 3]
            for i in range(4 * width):
                gates[i] += (
                    a * recurrent[j, i] + b * recurrent[j + 1, i] + c * recurrent[j + 2, i] + d * recurrent[j + 3, i]
                )
        let_in, kept, new, let_out = (
            gates[:width],
            gates[width : 2 * width],
            gates[2 * width : 3 * width],
            gates[3 * width :],
        )
        for i in range(width):
            cell[i] = sigmoid(kept[i]) * cell[i] + sigmoid(let_in[i]) * tanh(new[i])
        for i in range(width):
            state[i] = sigmoid(let_out[i]) * tanh(cell[i])
        for i in range(width):
            states[row, i] = state[i]
