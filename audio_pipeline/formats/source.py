"""What every reader needs: a file's text, its times, and errors that say where."""

import gc
import json
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from audio_pipeline.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_SECONDS = 1e7  # 115 days: a larger time is a date, or is not in seconds

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")


class NotATranscript(InputError):
    """A table or a JSON file is about something else."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Words hold no cycles, yet searching them for cycles as they pile up takes a third of the time to read them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def malformed(path: Path, line: int, cause: object) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def read_bytes(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} is {size >> 20} MB, over the limit of {MAX_BYTES >> 20} MB: split it")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    """A Unicode file's text, every line ending in a line feed."""
    data = read_bytes(path)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise malformed(path, line, "the text is not UTF-8 or UTF-16: save the file as UTF-8") from error
    if "\0" in text:
        raise malformed(
            path, text.count("\n", 0, text.index("\0")) + 1, "there is a NUL character: is this a text file?"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=4096)
def composed(typed: str) -> str:
    """One spelling of a name, whether its accents were typed as characters of their own or not."""
    return unicodedata.normalize("NFC", typed)


@lru_cache(maxsize=4096)
def name_key(typed: str) -> str:
    """What is left of a name without the slips of typing it again: case, width, spacing and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", typed).casefold().split()).removesuffix(".")


def xml_safe(text: str) -> str:
    """With a replacement character for each that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text)


def seconds(text: str | float) -> float:
    """A time given in seconds or as on a clock; `ValueError` for anything else.

    >>> seconds("62.5"), seconds("1:02.5"), seconds("00:01:02,500")
    (62.5, 62.5, 62.5)
    """
    try:
        value = float(text)
    except (ValueError, TypeError, OverflowError):
        clock = _CLOCK.fullmatch(str(text).strip())
        if clock is None:
            raise ValueError(f"{text!r} is not a time: write seconds (62.5) or h:mm:ss (0:01:02.5)") from None
        value = round(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")), 6)
    if not 0 <= value < MAX_SECONDS:
        cause = "negative" if value < 0 else "not a number" if math.isnan(value) else "too large to be in seconds"
        raise ValueError(f"the time {text} is {cause}")
    return value


def span(start: str | float, end: str | float) -> tuple[float, float]:
    try:
        first, last = float(start), float(end)
        if 0 <= first <= last < MAX_SECONDS:
            return first, last
    except (ValueError, TypeError, OverflowError):
        pass  # a clock time, or something for `seconds` to describe
    first, last = seconds(start), seconds(end)
    if last < first:
        raise ValueError(f"it ends ({end}) before it starts ({start})")
    return first, last


def clock(time: float, decimal_mark: str = ".") -> str:
    """
    >>> clock(3599.9996), clock(1.5, ",")
    ('01:00:00.000', '00:00:01,500')
    """
    whole, milliseconds = divmod(round(time * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{milliseconds:03}"
