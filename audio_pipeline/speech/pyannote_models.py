"""Loading pyannote's models and pipelines."""

import logging
import warnings
from typing import Any

import torch

from audio_pipeline.errors import ModelError
from audio_pipeline.hub import Model

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # about torchcodec, which is needed only to read paths; we hand over arrays
    import pyannote.audio

logging.getLogger("lightning.pytorch.utilities.migration.utils").setLevel(logging.WARNING)


def is_pipeline(model: Model) -> bool:
    """Whether `model` is a whole pipeline: a config.yaml with no weights beside it."""
    if model.path.is_file():
        return model.path.suffix == ".yaml"
    return (model.path / "config.yaml").exists() and not (model.path / "pytorch_model.bin").exists()


def load_pyannote(model: Model, device: str) -> Any:
    """The network or pipeline, on `device`."""
    kind = pyannote.audio.Pipeline if is_pipeline(model) else pyannote.audio.Model
    try:
        loaded = kind.from_pretrained(model.path)
    except Exception as error:  # whatever a foreign file makes torch, Lightning or YAML raise
        raise ModelError(f"{model.name} cannot be loaded as a pyannote model: {error}") from error
    if loaded is None:
        raise ModelError(f"{model.name} cannot be loaded as a pyannote model")
    loaded.to(torch.device(device))
    return loaded if is_pipeline(model) else loaded.eval()
