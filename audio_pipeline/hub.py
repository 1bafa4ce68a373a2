"""Finding models: a hub name or a local path becomes files on disk and a revision."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from audio_pipeline.errors import ModelError
from audio_pipeline.files import write_text

# What transformers needs besides weights, and the weights in order of preference.
_CONFIGS = ("*.json", "*.txt", "*.model", "*.yaml", "*.jinja")
_WEIGHTS = ("model*.safetensors", "adapter_model.safetensors", "pytorch_model*.bin", "model.bin", "*.onnx")


@dataclass(frozen=True)
class Model:
    """A model that is on disk. `revision` is the hub's commit, or a hash of a local model's files."""

    name: str
    path: Path
    revision: str


def cache_folder() -> Path:
    """The per-user folder for converted models and corpus downloads. Results are never kept here."""
    import platformdirs

    return Path(os.environ.get("AUDIO_PIPELINE_CACHE") or platformdirs.user_cache_dir("audio-pipeline"))


def local_model(name: str, path: Path) -> Model:
    """A model file or folder, identified by its content."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return Model(name, path.absolute(), digest.hexdigest()[:40])


def find_model(name: str, files: Sequence[str] | None = None) -> Model:
    """Return a local path as it is, and a hub model from the cache, downloading it only if it is not whole there.

    `files` are the patterns to fetch; by default, configuration and one set of weights.
    """
    if (path := Path(name).expanduser()).exists():
        return local_model(name, path)
    # Written once a download is complete: the hub's cache cannot tell a whole snapshot from part of one.
    receipt = cache_folder() / "fetched" / hashlib.sha256(f"{name} {files} {_hub_home()}".encode()).hexdigest()
    if receipt.exists():
        folder, *names = receipt.read_text(encoding="utf-8").splitlines()
        if names and all(Path(folder, file).exists() for file in names):
            return Model(name, Path(folder), Path(folder).name)
    snapshot, names = _download(name, files)
    write_text(receipt, "\n".join([str(snapshot), *names]))
    return Model(name, snapshot, snapshot.name)


def _hub_home() -> list[str | None]:
    return [os.environ.get(variable) for variable in ("HF_HOME", "HF_HUB_CACHE")]


def _download(name: str, patterns: Sequence[str] | None) -> tuple[Path, list[str]]:
    from fnmatch import filter as matching

    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_OFFLINE
    from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

    try:
        if HF_HUB_OFFLINE:
            snapshot = Path(hub.snapshot_download(name))
            listed = [file.relative_to(snapshot).as_posix() for file in snapshot.rglob("*") if file.is_file()]
        else:
            listed = [file.rfilename for file in hub.model_info(name, timeout=15).siblings or ()]
        if patterns is None:
            listed = [file for file in listed if "/" not in file]
            weights = next((pattern for pattern in _WEIGHTS if matching(listed, pattern)), None)
            if weights is None:
                raise ModelError(f"model {name} holds no weights ({', '.join(_WEIGHTS)})")
            patterns = [*_CONFIGS, weights]
        names = sorted({file for pattern in patterns for file in matching(listed, pattern)})
        if not names:
            raise ModelError(f"model {name} holds none of {', '.join(patterns)}")
        return Path(hub.snapshot_download(name, allow_patterns=names)), names
    except GatedRepoError as error:
        raise ModelError(
            f"model {name} is gated: accept its terms at https://huggingface.co/{name}, then run `hf auth login`"
        ) from error
    except (RepositoryNotFoundError, HFValidationError) as error:
        raise ModelError(f"model {name} is neither a local path nor a hub model that you can read") from error
    except OSError as error:  # the hub's HTTP and connection errors
        cause = str(error).strip().splitlines()[0][:200]
        raise ModelError(
            f"model {name} is not cached and cannot be downloaded ({cause}); "
            "connect once, or give the path of a copy"
        ) from error
