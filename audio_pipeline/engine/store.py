"""Finished work, kept under the output folder and found by what it was made from.

Everything is written under `partial/` and renamed into place, so whatever has a name here is whole. That takes no
lock: two writers of one result make the same thing, and the second to finish drops its copy.
"""

import errno
import json
import os
import shutil
import socket
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from audio_pipeline.engine.keys import File
from audio_pipeline.files import digest_file, read_json

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 2  # of the store, run.json and scores.json
Facts = Mapping[str, Any]

_RESULT = "result.json"
_ABANDONED = 14 * 24 * 3600  # seconds after which another machine's partial work is given up for dead
_NEARLY_FULL = 64 * 1024  # bytes


class Trace(NamedTuple):
    """Which result a step gave, and what that was made from."""

    key: str
    files: Sequence[str] = ()  # by their digests
    models: Mapping[str, str] = {}  # name -> revision


@dataclass(frozen=True)
class Result:
    """What one step made: a folder of files, and the small facts that it returned."""

    trace: Trace
    folder: Path
    facts: Facts
    files: Mapping[str, str]  # path below `folder` -> digest of its content
    seconds: float

    def file(self, name: str) -> File:
        return File(self.folder / name, self.files[name])

    def under(self, prefix: str) -> dict[str, str]:
        """The files below the sub-folder `prefix`, named from there."""
        start = f"{prefix}/"
        return {name.removeprefix(start): content for name, content in self.files.items() if name.startswith(start)}


@dataclass(frozen=True)
class Store:
    out: Path

    @property
    def root(self) -> Path:
        return self.out / ".store"

    def reference(self, key: str) -> Path:
        return self.root / "references" / f"{key}.json"

    def edited(self, key: str) -> Path:
        return self.root / "edited" / f"{key}.json"

    @property
    def unswept(self) -> Path:
        """This file is there from when a recording leaves until what was made of it has gone too."""
        return self.root / "unswept"

    def record(self, recording: str) -> Path:
        return self.root / "recordings" / f"{recording}.json"

    def follow(self, step: str, trace: Trace) -> Result | None:
        folder = self.out.joinpath(".store", step, trace.key)
        kept = read_json(folder / _RESULT)
        return None if kept is None else Result(trace, folder, kept["facts"], kept["files"], kept["seconds"])

    def commit(self, step: str, key: str, partial: Path, facts: Facts, seconds: float) -> None:
        """Make the folder `partial` the result of `step` for `key`."""
        if self.is_full():  # some libraries cut a file short without a word
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        paths = sorted(path for path in partial.rglob("*") if path.is_file())
        files = {path.relative_to(partial).as_posix(): digest_file(path) for path in paths}
        (partial / _RESULT).write_text(json.dumps({"facts": facts, "files": files, "seconds": seconds}))
        _flush([*paths, partial / _RESULT])
        folder = self.root / step / key
        folder.parent.mkdir(exist_ok=True)
        if folder.exists() and read_json(folder / _RESULT) is None:  # damaged from outside
            shutil.rmtree(folder)
        try:
            partial.rename(folder)
        except OSError:
            if not folder.exists():
                raise

    @contextmanager
    def partial(self) -> Iterator[Path]:
        """An unused path to build a file or folder at. Whatever is still there afterwards is removed."""
        path = self.root / "partial" / f"{machine()}@{os.getpid()}@{uuid.uuid4().hex[:12]}"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield path
        finally:
            remove(path)

    def write(self, files: Mapping[Path, bytes | Path], *, durable: bool = True) -> None:
        """Put bytes, or a copy of a file, at each path in one step. Even a kill leaves nothing beside a path.

        What can be made again if a power cut damages it need not be `durable`, which waits for the disk.
        """
        with ExitStack() as stack:
            partials = {path: stack.enter_context(self.partial()) for path in files}
            for path, content in files.items():
                if isinstance(content, Path):
                    shutil.copyfile(content, partials[path])
                else:
                    partials[path].write_bytes(content)
            if durable:
                _flush(partials.values())
            for path, partial in partials.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.replace(path)

    def write_json(self, path: Path, value: object) -> None:
        self.write({path: json_bytes(value)})

    def sweep(self) -> None:
        """Remove the partial work of processes that have died."""
        for path in self.root.glob("partial/*@*@*"):
            host, pid, _ = path.name.rsplit("@", 2)
            try:
                if not is_alive(host, int(pid), since=path.stat().st_mtime):
                    remove(path)
            except FileNotFoundError:  # its owner has just finished
                continue

    def lock(self, name: str) -> "BaseFileLock":
        """Across processes, until its holder dies. A thread that holds it may take it again."""
        from filelock import FileLock

        return FileLock(self.root.resolve() / "locks" / name, is_singleton=True)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Meanwhile nobody deletes results that they do not need themselves."""
        with self.lock(f"run-{uuid.uuid4().hex}") as held:
            yield
        Path(held.lock_file).unlink(missing_ok=True)

    def is_in_use(self) -> bool:
        for path in self.root.glob("locks/run-*"):
            try:
                self.lock(path.name).acquire(blocking=False).lock.release()
            except TimeoutError:
                return True
            path.unlink(missing_ok=True)
        return False

    def is_full(self) -> bool:
        usage = shutil.disk_usage(self.out)
        return usage.total > 0 and usage.free < _NEARLY_FULL  # some network mounts report no size at all


@cache
def machine() -> str:
    """Where a process id means something. Containers may share a host's name, but number their own processes."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}-{namespace.stat().st_ino}" if namespace.exists() else socket.gethostname()


def is_alive(host: str, pid: int, *, since: float) -> bool:
    """Whether a process may still be running. On another machine, only long silence says that it is not."""
    if host != machine():
        return time.time() - since < _ABANDONED
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def json_bytes(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def _flush(paths: Collection[Path]) -> None:
    """A rename can outlive a power cut that the file's content does not; and NFS reports a full disk only now."""

    def flush(path: Path) -> None:
        with path.open("rb+") as stream:
            os.fsync(stream.fileno())

    list((_waiters(os.getpid()).map if len(paths) > 1 else map)(flush, paths))


@cache
def _waiters(pid: int) -> ThreadPoolExecutor:
    """A disk serves flushes that come together in one go. A forked process has to start threads of its own."""
    return ThreadPoolExecutor(12)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
