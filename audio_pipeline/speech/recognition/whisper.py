"""Whisper as a recogniser: its names, its conversion for CTranslate2, and a recording's windows in batches."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from audio_pipeline.audio import RATE
from audio_pipeline.errors import ModelError
from audio_pipeline.files import read_json
from audio_pipeline.hub import Model, converted
from audio_pipeline.levels import frame_power
from audio_pipeline.speech.packing import MARGIN, WINDOW, Window
from audio_pipeline.speech.parallel import batches, lanes, spread
from audio_pipeline.speech.recognition.hypothesis import Chances, Hypothesis, Times
from audio_pipeline.speech.recognition.languages import few
from audio_pipeline.speech.recognition.vocabulary import with_terms
from audio_pipeline.transcript.writing import split_words

if TYPE_CHECKING:
    import torch

    from audio_pipeline.speech.recognition.whisper_model import Decoding

_SIZES = "tiny tiny.en base base.en small small.en medium medium.en large large-v2 large-v3 large-v3-turbo"
SHORT_NAMES = {size: f"openai/whisper-{size}" for size in _SIZES.split()}

_SHORTEST_HALVED = 5.0  # seconds; less than this cannot hold that much speech


def is_whisper(model: Model) -> bool:
    """In transformers' format or CTranslate2's."""
    config = read_json(model.path / "config.json") or {}
    return config.get("model_type") == "whisper" or (model.path / "model.bin").exists()


class Whisper:
    shortest_retry = 0.7

    def __init__(self, model: Model, device: str) -> None:
        from audio_pipeline.speech.recognition.whisper_model import WhisperModel

        self._model, self._device = WhisperModel(model, as_ctranslate2(model), device), device
        self._encoded: dict[Window, torch.Tensor] = {}  # to tell the language, and not yet decoded

    def languages(self, windows: Sequence[Window]) -> Chances:
        sample = few(windows)
        states = [one for found in spread(self._encode, batches(sample, self._device), self._device) for one in found]
        self._encoded = dict(zip(sample, states, strict=True))
        return self._model.languages(states)

    def recognise(
        self, windows: Sequence[Window], language: str, terms: Sequence[str], *, again: bool, timed: bool
    ) -> list[Hypothesis]:
        self._model.check_language(language)

        def recognise(batch: Sequence[Window]) -> list[Hypothesis]:
            states = self._encode(batch)
            # The prompt can make Whisper stop after one filler, so the second try goes without it.
            durations = [window.duration for window in batch]
            results = self._model.decode(states, durations, language, verbatim=not again, with_rivals=bool(terms))
            found = []
            for window, state, result in zip(batch, states, results, strict=True):
                if result.cut_short and window.duration > _SHORTEST_HALVED:
                    found += recognise(window.halves(frame_power(window.samples())))
                elif (words := split_words(result.text)) and not result.silent:
                    sure = self._model.confidence(words, result, language)
                    one = Hypothesis(window, language, words, sure, result.no_speech)
                    one = self._with_terms(one, result, state, terms)
                    found.append(replace(one, times=self._times(one, state)) if timed else one)
            return found

        # A decoder step costs little more for several windows than for one. In Whisper small, each holds 0.1 GB.
        cut = batches(windows, self._device, on_cpu=max(7 // lanes(self._device)[0], 4))
        return [one for found in spread(recognise, cut, self._device, "recognising") for one in found]

    def times(self, hypothesis: Hypothesis) -> Times:
        return self._times(hypothesis, self._encode([hypothesis.window])[0])

    def _times(self, one: Hypothesis, state: "torch.Tensor") -> Times:
        lead = _lead(one.window)
        times = self._model.times(one.words, state, lead + one.window.duration, one.language)
        return [(max(start - lead, 0), max(end - lead, 0)) for start, end in times]

    def _with_terms(
        self, one: Hypothesis, result: "Decoding", state: "torch.Tensor", terms: Sequence[str]
    ) -> Hypothesis:
        score = cache(partial(self._model.log_probability, state, one.language))

        def readings(first: int, last: int, words: list[str]) -> tuple[list[str], list[str]]:
            return [*one.words[:first], *words, *one.words[last : last + 2]], list(one.words[: last + 2])

        def gain(first: int, last: int, words: list[str]) -> float:
            changed, written = readings(first, last, words)
            return score(*changed) - score(*written)

        def most(first: int, last: int, words: list[str]) -> float:
            return self._model.most_gain(result, one.language, *readings(first, last, words))

        return with_terms(one, terms, gain, most)

    def _encode(self, windows: Sequence[Window]) -> list["torch.Tensor"]:
        known = {window: self._encoded.pop(window) for window in windows if window in self._encoded}
        new = [window for window in windows if window not in known]
        sounds = [np.pad(window.samples(), (round(_lead(window) * RATE), 0)) for window in new]
        known.update(zip(new, self._model.encode(sounds), strict=True))
        return [known[window] for window in windows]


def _lead(window: Window) -> float:
    """Seconds of silence to put first. Whisper drops a word at the very start, as if it had been cut."""
    return 0.0 if window.spans[0][0] else max(min(MARGIN, WINDOW - window.duration), 0.0)


def as_ctranslate2(model: Model) -> Path:
    """The folder of `model` in CTranslate2's format, converted the first time that it is asked for."""

    def convert(folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter
        from transformers import AutoTokenizer

        try:
            # Read in 16 bits, as they will be kept, a large model's weights take half the memory.
            converter = TransformersConverter(str(model.path), load_as_float16=True, low_cpu_mem_usage=True)
            converter.convert(str(folder), quantization="float16", force=True)
            # Without its own tokenizer.json, faster-whisper fetches another model's on every load.
            AutoTokenizer.from_pretrained(model.path).backend_tokenizer.save(str(folder / "tokenizer.json"))
            shutil.copy(model.path / "preprocessor_config.json", folder)
        except (OSError, ValueError) as error:
            raise ModelError(f"{model.name} cannot be converted as a Whisper model: {error}") from error

    return model.path if (model.path / "model.bin").exists() else converted(f"ctranslate2/{model.revision}", convert)
