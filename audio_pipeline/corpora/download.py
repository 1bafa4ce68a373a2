"""Fetching a corpus: say what it costs, then resume, retry and verify."""

import hashlib
import logging
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from glob import escape
from pathlib import Path
from urllib.parse import quote

import requests

from audio_pipeline.corpora.corpus import Corpus, Microphone
from audio_pipeline.corpora.unpack import unpack
from audio_pipeline.errors import DiskFull, InputError

log = logging.getLogger(__name__)

_WAITS = (0.0, 1.0, 4.0)  # seconds before each retry; any progress starts the count again
_TIMEOUT = (10, 60)  # seconds to connect, and between bytes
_CHUNK = 2**16
_TELL_EVERY = 10.0  # seconds


class Unavailable(InputError):
    """The server answers, but has no good copy of this one file."""


def fetch_archive(corpus: Corpus, data: Path) -> None:
    """Download and unpack the corpus's annotations into `data`, unless they are there."""
    if corpus.locate(data):
        return
    if (archive := corpus.archive) is None:
        raise InputError(f"{corpus.title} cannot be downloaded: name the folder that holds your copy with --data")
    _announce(corpus, "", archive.megabytes, data)
    target = data / archive.url.rpartition("/")[2]

    def verify(path: Path) -> None:
        with path.open("rb") as stream:
            if archive.sha256 and hashlib.file_digest(stream, "sha256").hexdigest() != archive.sha256:
                raise Unavailable(f"{archive.url} does not have the SHA-256 that {corpus.title} should")

    fetch(archive.url, target, verify)
    try:
        unpack(target, data / corpus.folder, corpus.marker)
    except InputError:
        target.unlink(missing_ok=True)  # so that the next run fetches it anew
        raise
    target.unlink(missing_ok=True)


def fetch_audio(corpus: Corpus, microphone: Microphone, names: Sequence[str], data: Path) -> dict[str, str]:
    """Download the audio files `names`. Return the cause for each that the server does not have."""
    if names:
        _announce(corpus, f"{len(names)} audio files of ", len(names) * microphone.megabytes, data)
    unavailable = {}
    for number, name in enumerate(names, 1):
        if not (data / name).resolve().is_relative_to(data.resolve()):  # ids come from the corpus's own files
            raise InputError(f"{corpus.title} names an audio file outside its folder: {name}")
        log.info("[%d/%d] %s", number, len(names), name)
        try:
            fetch(f"{microphone.url}{quote(name.removeprefix(microphone.strip))}", data / name, _verify_wav)
        except Unavailable as error:
            unavailable[name] = str(error)
    return unavailable


def _verify_wav(path: Path) -> None:
    with path.open("rb") as stream:
        if stream.read(4) not in (b"RIFF", b"RF64"):
            raise Unavailable("the server sent something other than a WAV file, such as a log-in page")


def _announce(corpus: Corpus, what: str, megabytes: float, data: Path) -> None:
    size = f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{megabytes:.0f} MB"
    log.warning("Downloading %s%s: about %s, into %s. Licence: %s.", what, corpus.title, size, data, corpus.licence)
    if corpus.citation and not what:
        log.warning("Please cite %s.", corpus.citation)
    data.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(data).free) < megabytes * 1e6:
        raise DiskFull(f"{data} has only {free / 1e9:.1f} GB free: make room, or set AUDIO_PIPELINE_CACHE")


def fetch(url: str, target: Path, verify: Callable[[Path], None]) -> None:
    """Download `url`. `target` appears only once it is whole and `verify` has not raised `Unavailable`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    failures = most = 0
    while not target.exists():
        try:
            part = _continue(url, target)
        except (requests.RequestException, ConnectionError) as error:
            have = max((path.stat().st_size for path in _parts(target)), default=0)
            failures, most = (0, have) if have > most else (failures + 1, most)
            if failures > len(_WAITS):
                raise InputError(
                    f"cannot download {url} ({error}). What has arrived is kept: try again, or name a copy with --data"
                ) from error
            time.sleep(_WAITS[failures - 1] if failures else 0)
            continue
        try:
            with suppress(FileNotFoundError):  # another run has finished the same file
                verify(part)
                part.replace(target)
        finally:
            for path in _parts(target):
                path.unlink(missing_ok=True)


def _parts(target: Path) -> list[Path]:
    return sorted(target.parent.glob(f".{escape(target.name)}.*.part"))


def _continue(url: str, target: Path) -> Path:
    """One request, for whatever is missing.

    A part is named by the version of the file that it is the start of, and bytes are written at their own offsets.
    So two versions are never spliced, and two runs that fetch the same file only repeat each other.
    """
    earlier = next(iter(_parts(target)), None)
    have = max(earlier.stat().st_size - 1, 0) if earlier else 0  # one byte less, so that the range is never empty
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
        status, told = response.status_code, response.headers
        if 400 <= status < 500 and status not in (408, 416, 429):
            raise Unavailable(f"{url}: {status} {response.reason}")
        size = told.get("Content-Range", "").rpartition("/")[2] if status == 206 else told.get("Content-Length", "")
        version = hashlib.sha256(f"{told.get('ETag')} {told.get('Last-Modified')} {size}".encode()).hexdigest()[:16]
        part = target.with_name(f".{target.name}.{version}.part")
        if earlier and earlier != part and status in (200, 206, 416):
            earlier.unlink(missing_ok=True)
            if status != 200:
                raise ConnectionError("the file changed on the server")
        response.raise_for_status()
        with os.fdopen(os.open(part, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as stream:
            stream.seek(have if status == 206 else 0)
            said = time.monotonic()
            for chunk in response.iter_content(_CHUNK):
                stream.write(chunk)
                if time.monotonic() - said > _TELL_EVERY:
                    said = time.monotonic()
                    log.info("%s: %.0f MB so far", target.name, stream.tell() / 1e6)
            if size.isdigit() and stream.tell() < int(size):
                raise ConnectionError(f"the connection closed after {stream.tell()} of {size} bytes")
            stream.flush()
            os.fsync(stream.fileno())
    return part
