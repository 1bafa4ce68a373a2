"""Word times from a wav2vec2 model.

`whisperx.align` itself is not called. Its trellis has no blank between letters and cannot rest in a pause, it fetches
NLTK data mid-run, and it returns no words when it fails.
"""

import math
import unicodedata
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

import numpy as np

from audio_pipeline.audio import RATE, Samples
from audio_pipeline.device import fast_dtype
from audio_pipeline.errors import ModelError
from audio_pipeline.files import read_json
from audio_pipeline.hub import Model
from audio_pipeline.speech.alignment import ctc
from audio_pipeline.speech.alignment.wav2vec2_graph import is_plain, wav2vec2
from audio_pipeline.speech.int8 import Floats, Network
from audio_pipeline.speech.recognition.hypothesis import Hypothesis, Times, shared_by_length
from audio_pipeline.transcript.writing import ends_sentence

STEP = 0.02  # seconds per emission
_HOP = round(STEP * RATE)
_PIECE = 400  # emissions per pass of the network: attention's cost grows with the square of this
_CONTEXT = 10  # emissions of extra audio on each side of a piece, at least
UNSPOKEN = 0.3  # nats for each step that a word spends where the diarization has no speech

# The model writes a letter a little after its sound begins, and is done with a word before its sound ends. In steps:
_LEAD, _TAIL, _JOINED = 1.5, 3.0, 8

Logits = Callable[[Sequence[Samples]], Sequence[Floats]]


class Wav2Vec2:
    """Times known words in audio. On a CPU, it runs without the `skipped` layers."""

    def __init__(self, model: Model, device: str, skipped: Sequence[int] = ()) -> None:
        config, vocabulary = (read_json(model.path / name) or {} for name in ("config.json", "vocab.json"))
        ids = {letter.lower(): index for letter, index in vocabulary.items() if isinstance(index, int)}
        if not ids or not config:
            raise ModelError(f"{model.name} cannot be loaded as a wav2vec2 model")
        self._batched = device != "cpu" or not is_plain(config)
        self._logits = torch_logits(model, device) if self._batched else int8_logits(model, *skipped)
        blank = ids.get("<pad>", ids.get("[pad]", 0))
        letters = [each for each, index in ids.items() if len(each) == 1 and each != "|" and index != blank]
        self._order = [blank, ids.get("|", blank), blank, *(ids[letter] for letter in letters)]
        self._columns = {letter: column for column, letter in enumerate(letters, ctc.FIRST_LETTER)}

    def __call__(self, hypotheses: Sequence[Hypothesis], speech: Sequence[tuple[float, float]]) -> list[Times | None]:
        found: list[Times | None] = []
        for one, emissions in zip(hypotheses, self.batch([one.window.samples() for one in hypotheses]), strict=True):
            if one.may_be_invented and not len(heard(emissions)[0]):
                found.append(None)
                continue
            silent = ~np.resize(one.window.holds(speech, margin=0.1)[::2], len(emissions))
            cuts = [round(cut / STEP) for cut in one.window.cuts]
            found.append(self.times(one.words, emissions, unlikely=silent * np.float32(UNSPOKEN), cuts=cuts))
        return found

    def emissions(self, samples: Samples) -> Floats:
        """(steps, columns) log-probabilities, in the order that `ctc` names."""
        return self.batch([samples])[0]

    def batch(self, sounds: Sequence[Samples]) -> list[Floats]:
        """`emissions` of each."""
        pieces, kept = [], []
        for index, samples in enumerate(sounds):
            steps = max(len(samples) // _HOP, 1)
            wave = np.pad(samples / (samples.std() + 1e-9), (40, _HOP + 40))
            for first, last in pairwise(np.linspace(0, steps, math.ceil(steps / _PIECE) + 1).astype(int)):
                begin, finish = max(first - _CONTEXT, 0), min(last + _CONTEXT, steps)
                if self._batched:  # all of one length, since the model has no mask for padding
                    finish = min(begin + _PIECE + 2 * _CONTEXT, steps)
                    begin = max(finish - _PIECE - 2 * _CONTEXT, 0)
                pieces.append(wave[begin * _HOP : finish * _HOP + 80])
                kept.append((index, slice(first - begin, last - begin)))
        found: list[list[Floats]] = [[] for _ in sounds]
        for (index, own), logits in zip(kept, self._logits(pieces), strict=True):
            scores = (logits[own] - np.logaddexp.reduce(logits[own], axis=1, keepdims=True))[:, self._order]
            scores[:, ctc.ANY_LETTER] = scores[:, ctc.FIRST_LETTER :].max(axis=1)
            found[index].append(scores)
        return [np.concatenate(parts) for parts in found]

    def spell(self, word: str) -> list[int]:
        """The columns of a word's letters. A digit or sign stands for a few unknown ones."""
        columns = []
        for letter in unicodedata.normalize("NFC", word).lower().replace("’", "'"):
            kind = unicodedata.category(letter)[0]
            plain = letter if letter in self._columns else unicodedata.normalize("NFKD", letter)[0]
            if kind in "NS" or letter in "%&":
                columns += [ctc.ANY_LETTER] * 2
            elif plain in self._columns and (kind != "P" or letter == "'"):
                columns.append(self._columns[plain])
            elif kind == "L":
                columns.append(ctc.ANY_LETTER)
        return columns or [ctc.ANY_LETTER]

    def times(
        self,
        words: Sequence[str],
        emissions: Floats,
        *,
        rests: Sequence[ctc.Price] | None = None,
        unlikely: Floats | None = None,
        cuts: Sequence[int] = (),
    ) -> Times:
        """Each word's (start, end). Words that cannot all fit the audio share it by their lengths."""
        spelt = [self.spell(word) for word in words]
        path = ctc.best_path(emissions, spelt, rests or sentence_rests(words), unlikely=unlikely, cuts=cuts)
        return edges(path, len(emissions)) if path else shared_by_length(words, 0, len(emissions) * STEP)


def sentence_rests(words: Sequence[str]) -> list[ctc.Price]:
    between = [ctc.BETWEEN_SENTENCES if ends_sentence(word) else ctc.IN_SENTENCE for word in words[:-1]]
    return [ctc.OPEN, *between, ctc.OPEN][: len(words) + 1]


def edges(path: ctc.Path, steps: int) -> Times:
    """Where each word's sound begins and ends. Words with less than a pause between them touch."""
    starts, ends = (path.firsts - _LEAD).clip(min=0), (path.lasts + 1 + _TAIL).clip(max=steps)
    starts[1:] = np.maximum(starts[1:], path.lasts[:-1] + 1)
    ends[:-1] = np.where(path.firsts[1:] - path.lasts[:-1] <= _JOINED, starts[1:], ends[:-1])
    return list(zip((starts * STEP).tolist(), (ends * STEP).tolist(), strict=True))


def heard(emissions: Floats) -> tuple[list[int], list[int]]:
    """The letters that the model hears unprompted, and the step at which each begins."""
    best = emissions[:, ctc.FIRST_LETTER :].argmax(axis=1) + ctc.FIRST_LETTER
    best[emissions[:, ctc.ANY_LETTER] <= emissions[:, [ctc.BLANK, ctc.SPACE]].max(axis=1)] = ctc.BLANK
    steps = np.flatnonzero((best != ctc.BLANK) & (np.diff(best, prepend=-1) != 0))
    return best[steps].tolist(), steps.tolist()


def int8_logits(model: Model, *skipped: int) -> Logits:
    network = Network(model, wav2vec2, *skipped)
    return lambda pieces: [network(piece)[0] for piece in pieces]


def torch_logits(model: Model, device: str) -> Logits:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()  # it warns of a weight that only training uses
    dtype = torch.float32 if device == "cpu" else fast_dtype(device)
    try:
        network = transformers.AutoModelForCTC.from_pretrained(model.path, dtype=dtype).to(device).eval()
    except (OSError, ValueError) as error:
        raise ModelError(f"{model.name} cannot be loaded as a wav2vec2 model") from error

    def logits(pieces: Sequence[Samples]) -> list[Floats]:
        found: list[Floats] = []
        for _, alike in groupby(pieces, key=len):
            with torch.inference_mode():
                found += list(
                    network(torch.from_numpy(np.stack(list(alike))).to(device, dtype)).logits.float().numpy(force=True)
                )
        return found

    return logits
