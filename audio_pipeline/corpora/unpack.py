"""Unpacking a corpus's archive: plain files only, inside its own folder, and up to a limit."""

import gzip
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from audio_pipeline.errors import InputError

_MAX_GROWTH = 100  # times the archive's size; the corpora's XML grows about tenfold
_ALWAYS_ALLOWED = 2**24  # bytes
_MAX_MEMBERS = 200_000
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)


def unpack(archive: Path, target: Path, marker: str) -> None:
    """Make `target` the archive's folder that holds `marker`. It appears whole or not at all."""
    allowed = limit = max(_MAX_GROWTH * archive.stat().st_size, _ALWAYS_ALLOWED)
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=target.parent) as scratch:
        top = Path(scratch, "top")
        try:
            for count, (name, size, content) in enumerate(_members(archive)):
                inside = PurePosixPath(name.replace("\\", "/"))
                if inside.is_absolute() or ".." in inside.parts:
                    raise InputError(f"{archive} would write outside its folder: {name}")
                if (allowed := allowed - size) < 0 or count >= _MAX_MEMBERS:
                    raise InputError(f"{archive} unpacks to over {limit >> 20} MB or {_MAX_MEMBERS} files")
                if content:
                    (top / inside).parent.mkdir(parents=True, exist_ok=True)
                    with (top / inside).open("wb") as stream:
                        shutil.copyfileobj(content, stream)
        except _DAMAGE as error:
            raise InputError(f"{archive} is damaged, or is not a zip or tar archive: {error}") from error
        root = next((folder for folder in (top, *sorted(top.rglob("*"))) if (folder / marker).exists()), None)
        if root is None:
            raise InputError(f"{archive} holds no {marker}")
        try:
            root.rename(target)
        except OSError as error:
            if not (target / marker).exists():  # else another run got there first
                raise InputError(f"cannot unpack to {target} ({error.strerror}): move what is there away") from error


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Name, size and content. Neither library reads past the stated size. Links and devices have no content."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                with zipped.open(info) as content:
                    yield info.filename, info.file_size, None if info.is_dir() else content
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            yield member.name, member.size, tar.extractfile(member) if member.isfile() else None
        while tar.fileobj and tar.fileobj.read(2**20):  # gzip's checksum lies after the last member
            continue
