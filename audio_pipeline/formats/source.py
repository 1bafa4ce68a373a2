"""What every reader needs: a file's text, the user's options, times, and errors that say where."""

import gc
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from audio_pipeline.errors import InputError, suggestion

MAX_BYTES = 256 * 2**20
MAX_SECONDS = 1e7  # 115 days: a larger time is a date, or is not in seconds
COLUMNS = ("recording", "speaker", "start", "end", "duration", "text")

# What Excel, Notepad and Praat save when they do not save Unicode.
_CODE_PAGES = (*(f"cp125{n}" for n in range(8)), "mac-roman", "cp874", "cp932", "euc-jp", "gb18030", "big5", "cp949")
_WESTERN = 1.9  # how much better another must fit: one accented name in a table fits several about equally
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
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


@dataclass(frozen=True)
class Reading:
    """What a user can say where a file leaves doubt."""

    tiers: tuple[str, ...] = ()  # those that hold talk, each as PATTERN or PATTERN=SPEAKER
    level: Literal["word", "utterance"] | None = None  # which to read, where a speaker has a tier of each
    columns: tuple[str, ...] = ()  # each as COLUMN=HEADING, such as speaker=Wer
    time_unit: Literal["s", "ms"] | None = None  # of a table's bare numbers
    labels: tuple[str, ...] = ()  # all that name a speaker, in typed text and subtitles
    encoding: str | None = None  # of text that is not Unicode
    speakers: tuple[str, ...] = ()  # those that the file had when we wrote it; it may have others now

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Reading":
        """From keyword arguments, in which one name stands for a list of one, and None for the default."""
        lists = [option.name for option in fields(cls) if option.default == ()]
        given = {name: value for name, value in options.items() if value is not None}
        given |= {n: (v,) if isinstance(v, str) else tuple(v) for n, v in given.items() if n in lists}
        reading = cls(**given)
        if reading.level not in (None, "word", "utterance") or reading.time_unit not in (None, "s", "ms"):
            raise InputError("the level is word or utterance, and the time unit s or ms")
        return reading

    def headings(self) -> dict[str, str]:
        """The heading that the user has named for each column; empty where the table has none."""
        pairs = [column.partition("=") for column in self.columns]
        for column, sign, _ in pairs:
            if not sign or column.strip().lower() not in COLUMNS:
                raise InputError(f"--columns takes COLUMN=HEADING, not {column!r}{suggestion(column, COLUMNS)}")
        return {column.strip().lower(): heading.strip() for column, _, heading in pairs}


@dataclass
class File:
    """A file that is being read, and the remarks that tell the user what was taken from it and what was left."""

    path: Path
    options: Reading = field(default_factory=Reading)
    remarks: list[str] = field(default_factory=list)

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    @cached_property
    def text(self) -> str:
        """Every line ends in a line feed."""
        data = read_bytes(self.path)
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            text = self._from_code_page(data)
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise malformed(self.path, line, "there is a NUL character: is this a text file?")
        if "Ã" in text and (garbled := re.search(r"\w*Ã[\xa0-\xbf]\w*", text)):
            from ftfy import fix_encoding

            if (mended := fix_encoding(text)) != text:
                self.remark(f"mended the accents that were garbled when it was saved, as in {garbled[0]}")
                text = mended
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _from_code_page(self, data: bytes) -> str:
        """Unicode is kept from chardet, which takes longer to load than most files do to read."""
        import chardet

        # CHAT's time bullets are control characters, for which chardet would call the file binary.
        fits = chardet.detect_all(
            data.replace(b"\x15", b""), ignore_threshold=True, max_bytes=len(data), include_encodings=_CODE_PAGES
        )
        likeliest = max(
            fits, key=lambda fit: fit["confidence"] * (_WESTERN if fit["encoding"] == "Windows-1252" else 1)
        )
        encoding = self.options.encoding or likeliest["encoding"]
        try:
            text = data.decode(encoding or "utf-8")
        except (UnicodeDecodeError, LookupError):
            raise InputError(f"{self.path} is not text in {encoding or 'any encoding'}: save it as UTF-8") from None
        if not self.options.encoding:
            self.remark(f"read it as {encoding} (--encoding names another)")
        return text


def read_text(path: Path) -> str:
    return File(path).text


def some(names: Iterable[str], limit: int = 8) -> str:
    """
    >>> some("abca", 2)
    'a, b and 1 more'
    """
    each = [name if len(name) <= 60 else name[:57] + "..." for name in dict.fromkeys(names)]
    return ", ".join(each[:limit]) + (f" and {len(each) - limit} more" if each[limit:] else "")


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
    return text if text.isprintable() else re.sub(_NOT_XML, "\ufffd", text)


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
