"""JSON Lines, plain or gzipped."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from audio_pipeline.errors import InputError
from audio_pipeline.formats.source import MAX_BYTES, malformed

_MAX_UNPACKED = 8 * MAX_BYTES  # a manifest holds a whole corpus
_MAX_LINE = MAX_BYTES // 8


def read_jsonl(path: Path) -> Iterator[tuple[int, Any]]:
    """Each value, with its line number."""
    line = size = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            while text := stream.readline(_MAX_LINE):
                line, size = line + 1, size + len(text)
                if len(text) == _MAX_LINE or size > _MAX_UNPACKED:
                    raise InputError(
                        f"{path} is over the limit of {_MAX_UNPACKED >> 20} MB, or {_MAX_LINE >> 20} a line"
                    )
                if text.strip():
                    yield line, json.loads(text)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise malformed(path, line, f"not JSON ({error})") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from error
