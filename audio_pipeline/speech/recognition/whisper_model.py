"""Whisper, through WhisperX's model, with the guards against invented and looping text that WhisperX leaves out."""

import ctypes
import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from audio_pipeline.audio import RATE, Samples
from audio_pipeline.errors import InputError, ModelError
from audio_pipeline.files import package_file
from audio_pipeline.hub import Model
from audio_pipeline.speech.int8 import Network
from audio_pipeline.speech.parallel import lanes
from audio_pipeline.speech.recognition import whisper_graphs
from audio_pipeline.speech.recognition.hypothesis import Chances, letters, pieces_of
from audio_pipeline.speech.recognition.mels import whisper_mels
from audio_pipeline.transcript.writing import join_words

# Whisper's own thresholds.
_MIN_LOG_PROBABILITY = -1.0
_NO_SPEECH = 0.6
_UNTRAINED = 1e-6  # large-v3-turbo gives less than this to "no speech", whatever it hears

# Whisper's own sign of a loop, text that compresses well, also fits plain Hindi or Thai in UTF-8.
_REPEATS = re.compile(r"(.{1,120}?)\1{3,}")
_LOOP = 50  # characters

_RIVALS = 64  # tokens
_PROMPTED = 1.0  # nats by which the odds may differ without the prompt

# Whisper tidies speech up unless it has just read some that is untidy. This keeps backchannels, fillers and restarts.
_VERBATIM = {"en": " Um, so what was it like? Uh, yeah, I mean, it was, you know, fine. Mm-hmm."}


@dataclass(frozen=True)
class Decoding:
    """What Whisper made of one window."""

    text: str
    tokens: list[int]
    probabilities: list[float]  # of each token
    log_probability: float  # mean per token
    no_speech: float | None
    cut_short: bool  # the decoder ran out of tokens, as it does in scripts that take several for a letter
    rivals: Sequence[dict[int, float]] = ()  # at each token of a greedy search, the likeliest and their probabilities

    @property
    def looping(self) -> bool:
        return any(len(match[0]) >= _LOOP for match in _REPEATS.finditer(self.text))

    @property
    def doubtful(self) -> bool:
        return self.looping or self.log_probability < _MIN_LOG_PROBABILITY

    @property
    def silent(self) -> bool:
        return (self.no_speech or 0) > _NO_SPEECH and self.log_probability < _MIN_LOG_PROBABILITY


class WhisperModel:
    """One Whisper model, safe to call from several threads."""

    def __init__(self, model: Model, folder: Path, device: str) -> None:
        import ctranslate2

        kind, _, index = device.partition(":")
        if kind == "cuda" and sys.platform == "linux":  # CTranslate2 looks for CUDA 12's, and torch loads CUDA 13's
            ctypes.CDLL(package_file("nvidia.cublas", "lib/libcublas.so.12"))
        supported = ctranslate2.get_supported_compute_types(kind, int(index or 0))
        precision = next(
            name for name in ("int8" if kind == "cpu" else "float16", "int8", "float32") if name in supported
        )
        jobs, threads = lanes(device)
        try:
            self._model = _model_class()(
                str(folder), kind, int(index or 0), compute_type=precision, cpu_threads=threads, num_workers=jobs
            )
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"{model.name} cannot be loaded as a Whisper model: {error}") from error
        self._name, self._device = model.name, device
        # On a CPU, onnxruntime's encoder is quicker than CTranslate2's.
        self._encoder = Network(model, whisper_graphs.encoder) if device == "cpu" and folder != model.path else None

    def check_language(self, language: str) -> None:
        if language not in self._model.supported_languages:
            known = " ".join(sorted(self._model.supported_languages))
            raise InputError(f"{self._name} does not know the language {language!r}; it knows: {known}")

    def encode(self, sounds: Sequence[Samples]) -> list[torch.Tensor]:
        """(1, frames, width) for each, of up to 30 s. A CPU is quickest with one at a time."""
        mels = [whisper_mels(samples, self._model.model.n_mels) for samples in sounds]
        if self._encoder is not None:
            return [torch.from_numpy(self._encoder(each)[0])[None] for each in mels]
        if self._device == "cpu" or not mels:
            return [torch.tensor(np.asarray(self._model.encode(each))) for each in mels]
        return list(torch.as_tensor(self._model.encode(np.stack(mels)), device=self._device).clone()[:, None])

    def languages(self, encoded: Sequence[torch.Tensor]) -> Chances:
        """The mean over several windows."""
        if not self._model.model.is_multilingual:
            return {"en": 1.0}
        votes: dict[str, float] = {}
        for window in self._model.model.detect_language(_view(torch.cat(list(encoded)))):
            for token, probability in window:
                votes[token[2:-2]] = votes.get(token[2:-2], 0) + probability / len(encoded)
        return votes

    def decode(
        self,
        encoded: Sequence[torch.Tensor],
        durations: Sequence[float],
        language: str,
        *,
        verbatim: bool,
        with_rivals: bool = False,
    ) -> list[Decoding]:
        """Greedy search, and a beam for windows where that goes wrong. `most_gain` needs the rivals."""
        prompt = _VERBATIM.get(language, "") if verbatim else ""
        decodings = self._search(encoded, max(durations), language, prompt, _RIVALS if with_rivals else 1, beam_size=1)
        for index, first in enumerate(decodings):
            if first.doubtful:
                again = encoded[index : index + 1], durations[index], language, prompt, 1
                (decodings[index],) = self._search(*again, beam_size=5)
                if decodings[index].looping:
                    (decodings[index],) = self._search(
                        *again, beam_size=1, repetition_penalty=1.2, no_repeat_ngram_size=4
                    )
        return decodings

    def confidence(self, words: Sequence[str], decoding: Decoding, language: str) -> list[float]:
        """The probability of each word's tokens."""
        pieces, tokens = self._tokenizer(language).split_tokens_on_unicode(decoding.tokens)
        ends = np.cumsum([0, *map(len, tokens)])
        own = (decoding.probabilities[ends[each.start] : ends[each.stop]] for each in pieces_of(words, pieces))
        return [round(math.prod(each), 3) for each in own]

    def log_probability(self, encoded: torch.Tensor, language: str, *words: str) -> float:
        """That a window's text begins with these words."""
        tokens = self._tokenizer(language).encode(" " + join_words(words))
        return float(np.log(np.maximum(self._probabilities(encoded, language, tokens), 1e-30)).sum())

    def most_gain(self, decoding: Decoding, language: str, changed: Sequence[str], written: Sequence[str]) -> float:
        """How much likelier a beginning can be than the `written` one, going by the token at which it turns off."""
        new, old = (self._tokenizer(language).encode(" " + join_words(words)) for words in (changed, written))
        turn = next((index for index, (a, b) in enumerate(zip(new, old, strict=False)) if a != b), None)
        if turn is None or not decoding.rivals or old != decoding.tokens[: len(old)]:
            return math.inf
        rivals = decoding.rivals[turn]
        chance = max(rivals.get(new[turn], min(rivals.values())), 1e-30)
        return math.log(chance) - sum(map(math.log, decoding.probabilities[turn : len(old)])) + _PROMPTED

    def times(
        self, words: Sequence[str], encoded: torch.Tensor, duration: float, language: str
    ) -> list[tuple[float, float]]:
        """Each word's (start, end), from where the decoder looks while it writes them."""
        frames = max(round(duration * RATE / 160), 16)
        tokens = self._tokenizer(language).encode(" " + join_words(words))
        (pieces,) = self._model.find_alignment(self._tokenizer(language), [tokens], _view(encoded), frames)
        starts, ends = [], []  # of each letter and digit: the two ways of cutting text into words agree on those
        for piece in pieces:
            edges = np.linspace(piece["start"], piece["end"], letters(piece["word"]) + 1)
            starts += edges[:-1].tolist()
            ends += edges[1:].tolist()
        starts, ends = starts or [0.0], ends or [duration]
        times, done = [], 0
        for word in words:
            first, done = done, done + letters(word)
            times.append((starts[min(first, len(starts) - 1)], ends[min(max(done - 1, first), len(ends) - 1)]))
        return times

    def _probabilities(self, encoded: torch.Tensor, language: str, tokens: list[int]) -> list[float]:
        start = self._tokenizer(language).sot_sequence
        # Asked about few frames, it spends no time on the alignment, and still hears all of them.
        return list(self._model.model.align(_view(encoded), start, [tokens], 16)[0].text_token_probs) if tokens else []

    def _tokenizer(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self._model.hf_tokenizer, self._model.model.is_multilingual, "transcribe", language)

    def _search(
        self, encoded: Sequence[torch.Tensor], duration: float, language: str, before: str, kept: int, **search: float
    ) -> list[Decoding]:
        from faster_whisper.transcribe import get_suppressed_tokens

        tokenizer = self._tokenizer(language)
        prompt = self._model.get_prompt(tokenizer, tokenizer.encode(before), without_timestamps=True)
        most = min(self._model.max_length // 2, 64 + round(30 * duration))
        results = self._model.model.generate(
            _view(torch.cat(list(encoded))),
            [prompt] * len(encoded),
            max_length=2 * most,  # CTranslate2 allows half of this
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
            return_scores=True,
            return_logits_vocab=search["beam_size"] == 1,
            return_no_speech_prob=True,
            **search,
        )
        decodings = []
        for state, result in zip(encoded, results, strict=True):
            tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
            text = tokenizer.decode(tokens).replace("\ufffd", "").strip()
            mean = result.scores[0] * len(tokens) / (len(tokens) + 1)
            if result.logits:  # each step's token is its likeliest
                steps = zip(result.sequences_ids[0], result.logits[0], strict=False)
                logits = (
                    torch.as_tensor(each if each.device == "cuda" else np.asarray(each))
                    for token, each in steps
                    if token < tokenizer.eot
                )
                tops = (each.float().flatten().softmax(0).topk(kept) for each in logits)
                rivals = [dict(zip(top.indices.tolist(), top.values.tolist(), strict=True)) for top in tops]
                sure = [max(each.values()) for each in rivals]
            else:
                sure, rivals = self._probabilities(state, language, tokens), []
            no_speech = result.no_speech_prob if result.no_speech_prob > _UNTRAINED else None
            decodings.append(Decoding(text, tokens, sure, mean, no_speech, len(tokens) >= most, rivals))
        return decodings


def _model_class() -> Any:
    """WhisperX's model is built on faster-whisper's, which serves after pip: pip refuses WhisperX on Python 3.14."""
    if not find_spec("whisperx"):
        return import_module("faster_whisper").WhisperModel
    import_module("audio_pipeline.speech.pyannote_models")  # imports pyannote quietly, before WhisperX does
    return import_module("whisperx.asr").WhisperModel


def _view(tensor: torch.Tensor) -> Any:
    import ctranslate2

    return ctranslate2.StorageView.from_array(tensor if tensor.is_cuda else tensor.numpy())
