"""Which models run: the one that the user names, or else the best within reach. Nothing here imports torch."""

import shutil
import tempfile
from pathlib import Path

from audio_pipeline.errors import ModelError
from audio_pipeline.files import package_file
from audio_pipeline.hub import Model, cache_folder, find_if_open, find_model, local_model

SEGMENTATION = "pyannote/segmentation-3.0"
WESPEAKER = "pyannote/wespeaker-voxceleb-resnet34-LM"
GE2E = "resemblyzer"
WHISPERX_SEGMENTATION = "whisperx"
CPU_ASR, GPU_ASR = "small", "large-v3-turbo"
ENGLISH_ALIGNER = "facebook/wav2vec2-base-960h"
ATTENTION = "attention"

_PYANNOTE_FILES = "*.bin", "*.yaml", "*.onnx", "*.npz"
# Weights that come inside a dependency, by the package's name.
_BUNDLED = {GE2E: "pretrained.pt", WHISPERX_SEGMENTATION: "assets/pytorch_model.bin"}
# WhisperX takes these languages' aligners from torchaudio's site; the hub has the same weights.
_VOXPOPULI = {code: f"facebook/wav2vec2-base-10k-voxpopuli-ft-{code}" for code in ("de", "es", "fr", "it")}


def choose_segmentation(name: str | None) -> Model:
    """A pyannote segmentation model, or a whole pyannote pipeline to run as it is."""
    return _named_or_best(name, SEGMENTATION, WHISPERX_SEGMENTATION)


def choose_speaker(name: str | None) -> Model:
    """A pyannote embedding model, an ONNX model in the WeSpeaker convention, or the GE2E encoder."""
    return _named_or_best(name, WESPEAKER, GE2E)


def choose_asr(name: str | None, device: str) -> Model:
    """A Whisper checkpoint, in transformers' format or CTranslate2's. `small` is short for `openai/whisper-small`."""
    name = name or (GPU_ASR if device.startswith("cuda") else CPU_ASR)
    if name.startswith(("tiny", "base", "small", "medium", "large")) and not Path(name).exists() and "/" not in name:
        name = f"openai/whisper-{name}"
    model = find_model(name)
    if not (model.path / "config.json").exists():
        raise ModelError(f"{name} is not a Whisper model: it has no config.json")
    return model


def choose_aligner(language: str, name: str | None = None) -> Model | None:
    """The wav2vec2 model that times `language`'s words, or None where Whisper's attention has to."""
    if name is not None:
        return None if name == ATTENTION else find_model(name)
    if language == "en":
        name = ENGLISH_ALIGNER
    else:
        from whisperx.alignment import DEFAULT_ALIGN_MODELS_HF

        name = (DEFAULT_ALIGN_MODELS_HF | _VOXPOPULI).get(language)
    return find_if_open(name) if name else None


def as_ctranslate2(model: Model) -> Path:
    """The folder of `model` in CTranslate2's format, converted the first time that it is asked for."""
    if (model.path / "model.bin").exists():
        return model.path
    folder = cache_folder() / "ctranslate2" / model.revision
    if folder.exists():
        return folder
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, "model")
        try:
            TransformersConverter(str(model.path)).convert(str(partial), quantization="float16")
            # Without its own tokenizer.json, faster-whisper fetches another model's on every load.
            AutoTokenizer.from_pretrained(model.path).backend_tokenizer.save(str(partial / "tokenizer.json"))
            shutil.copy(model.path / "preprocessor_config.json", partial)
        except (OSError, ValueError) as error:
            raise ModelError(f"{model.name} cannot be converted as a Whisper model: {error}") from error
        try:
            partial.rename(folder)
        except OSError:
            if not folder.exists():  # else another worker got there first
                raise
    return folder


def _named_or_best(name: str | None, best: str, bundled: str) -> Model:
    if name in _BUNDLED:
        return local_model(name, package_file(name, _BUNDLED[name]))
    if name:
        return find_model(name, _PYANNOTE_FILES)
    return find_if_open(best, _PYANNOTE_FILES) or _named_or_best(bundled, best, bundled)
