"""The aligners, and the one for each language."""

import ast
from collections.abc import Sequence
from functools import cache
from typing import Protocol

from audio_pipeline.hub import Model, find_if_open, find_model
from audio_pipeline.speech.backends import Backend, backend_for, whisperx_file
from audio_pipeline.speech.recognition.hypothesis import Hypothesis, Times

ENGLISH_ALIGNER = "facebook/wav2vec2-base-960h"
ATTENTION = "attention"  # in an aligner's place: the recogniser's own times

WAV2VEC2 = "wav2vec2"  # each language's own aligner, even for words that have their recogniser's times

# This model was trained with layers left out at random. Without these it hears fewer letters unprompted, but times
# recognised words as well, in three quarters of the time. A typed transcript, which may stray from the sound, gets all.
_SKIPPED = {ENGLISH_ALIGNER: (4, 6, 8, 10)}

# WhisperX takes these languages' aligners from torchaudio's site; the hub has the same weights.
_VOXPOPULI = {code: f"facebook/wav2vec2-base-10k-voxpopuli-ft-{code}" for code in ("de", "es", "fr", "it")}


class Aligner(Protocol):
    def __call__(self, hypotheses: Sequence[Hypothesis], speech: Sequence[tuple[float, float]]) -> list[Times | None]:
        """None where the words seem to be invented. `speech` is what the diarization has in their audio file."""


def _wav2vec2(model: Model, device: str) -> Aligner:
    from audio_pipeline.speech.alignment.wav2vec2 import Wav2Vec2

    return Wav2Vec2(model, device, _SKIPPED.get(model.name, ()))


ALIGNERS: dict[str, Backend[Aligner]] = {
    "wav2vec2": Backend(lambda model: (model.path / "config.json").exists(), _wav2vec2),
}


def load_aligner(model: Model, device: str) -> Aligner:
    return backend_for(ALIGNERS, model).load(model, device)


def choose_aligner(language: str, name: str | None = None) -> Model | None:
    """The model that times `language`'s words, or None where the recogniser has to."""
    if name is not None and name != WAV2VEC2:
        return None if name == ATTENTION else find_model(name)
    name = ENGLISH_ALIGNER if language == "en" else (_whisperx_aligners() | _VOXPOPULI).get(language)
    return find_if_open(name) if name else None


@cache
def _whisperx_aligners() -> dict[str, str]:
    """Read from its source, because importing that module takes seconds even in a run with nothing to do."""
    module = ast.parse(whisperx_file("alignment.py").read_bytes())
    values = {ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    aligners = dict(ast.literal_eval(values["DEFAULT_ALIGN_MODELS_HF"]))
    aligners.pop("vi", None)  # that model needs a layer which transformers drops, and so gives noise
    return aligners
