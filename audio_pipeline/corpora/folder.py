"""Loose files: audio with references beside it, or transcripts with audio beside them."""

import importlib.util
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, pairwise
from pathlib import Path

from audio_pipeline import audio, formats
from audio_pipeline.corpora.corpus import Source
from audio_pipeline.errors import InputError
from audio_pipeline.files import WRITTEN
from audio_pipeline.formats.source import NotATranscript
from audio_pipeline.values import Recording, Transcript

log = logging.getLogger(__name__)

Spans = tuple[tuple[float, float], ...]

_ANNOTATIONS = (*formats.SUFFIXES, ".uem")
_OF_MANY = (".stm", ".ctm", ".rttm", ".uem")  # one such file may cover every recording in its folder
_GENERAL = (".txt", ".json", ".csv", ".tsv")  # as likely to be notes as a transcript
_NOT_RECORDINGS = ("readme", "license", "licence")


def demo_sources(paths: list[Path], out: Path) -> list[Source]:
    """The conversation that ships inside pyannote.audio, found without the seconds that importing it takes."""
    spec = importlib.util.find_spec("pyannote")
    folders = (spec.submodule_search_locations or ()) if spec else ()
    samples = [sample for folder in folders if (sample := Path(folder, "audio", "sample", "sample.wav")).exists()]
    if not samples:
        raise InputError("the demo's recording comes with pyannote.audio, which is not installed")
    return audio_sources(samples[:1], out)


def audio_sources(paths: list[Path], out: Path) -> list[Source]:
    """A recording for each audio file. A file that is named is tried as audio whatever its suffix."""
    named = set(paths)
    files = [
        file
        for file in _files(paths, out, results=False)
        if _suffix(file) in audio.SUFFIXES or (file in named and _suffix(file) not in _ANNOTATIONS)
    ]
    if not files:
        where = ", ".join(map(str, paths))
        raise InputError(f"there is no audio or video file in {where}; for transcripts alone, use `analyze`")
    base, neighbours = _base(paths), cache(_Folder)
    sources = []
    for file in files:
        beside = neighbours(file.parent).annotations(file)
        read = partial(_with_reference, file, beside, neighbours(file.parent))
        sources.append(Source(file.relative_to(base).as_posix(), (file, *beside), read))
    return sources


def transcript_sources(paths: list[Path], out: Path) -> list[Source]:
    """A recording for each transcript. Files with one stem in one folder are accounts of the same recordings."""
    named = set(paths)
    groups: dict[Path, list[Path]] = {}
    for file in _files(paths, out, results=True):
        if file in named and _suffix(file) not in audio.SUFFIXES:
            groups.setdefault(file.with_suffix(""), []).append(file)
        elif (file.parent / WRITTEN).exists():  # of a run's results, only the transcript itself
            if file.name == "transcript.json":
                groups[file.with_suffix("")] = [file]
        elif _suffix(file) in formats.SUFFIXES and file.stem.lower() not in _NOT_RECORDINGS:
            groups.setdefault(file.with_suffix(""), []).append(file)
    if not groups:
        raise InputError(f"there is no transcript ({', '.join(formats.SUFFIXES)}) in {', '.join(map(str, paths))}")
    base, neighbours = _base(paths), cache(_Folder)
    sources = []
    for stem, files in groups.items():
        folder = neighbours(stem.parent)
        sound = folder.audio(stem.name)
        if stem.name == "transcript" and (stem.parent / WRITTEN).exists():
            files += folder.by_stem.get("diarization", [])
            sound = folder.audio("audio")
        # A file of many recordings may name any audio in its folder.
        possible = sound or (folder.unclaimed_audio if _suffix(files[0]) in (*_OF_MANY, ".json") else ())
        read = partial(_with_audio, files, sound, folder, named=files[0] in named)
        sources.append(Source(files[0].relative_to(base).as_posix(), (*files, *possible), read))
    return sources


def _suffix(path: Path) -> str:
    return path.suffix.lower()


def _base(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))


def _files(paths: Sequence[Path], out: Path, *, results: bool) -> list[Path]:
    """Named files, and those in named folders. Hidden ones and `out`'s are left out; other runs' unless `results`."""
    files: list[Path] = []
    seen = {(out / "recordings").resolve()} if (out / WRITTEN).exists() and results else set()
    for path in paths:
        if not path.exists() and not path.is_symlink():
            raise InputError(f"{path} does not exist")
        if not path.is_dir():
            files.append(path)
            continue
        for folder, folders, names in os.walk(path, followlinks=True, onerror=lambda e: log.warning("skipped: %s", e)):
            here = Path(folder)
            if here.resolve() in seen:  # also ends a loop of links
                folders.clear()
                continue
            seen.add(here.resolve())
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
            if results or not (WRITTEN in names and here.parent.name == "recordings"):
                files += [here / name for name in sorted(names) if not name.startswith(".")]
    # A pipe or a device would block for ever. A broken link stays, to be reported.
    return [file for file in dict.fromkeys(files) if file.is_file() or not file.exists()]


class _Folder:
    """One folder's files, listed once."""

    def __init__(self, path: Path) -> None:
        self.by_stem: dict[str, list[Path]] = {}
        for file in sorted(path.iterdir()):
            if not file.name.startswith(".") and _suffix(file) in (*audio.SUFFIXES, *_ANNOTATIONS) and file.is_file():
                self.by_stem.setdefault(file.stem, []).append(file)

    def audio(self, stem: str) -> tuple[Path, ...]:
        return tuple(file for file in self.by_stem.get(stem, ()) if _suffix(file) in audio.SUFFIXES)[:1]

    def annotations(self, sound: Path) -> list[Path]:
        own = [file for file in self.by_stem.get(sound.stem, ()) if _suffix(file) in _ANNOTATIONS]
        shared = self.shared.get(sound.stem, {})
        return own + [file for file in shared if _suffix(file) not in map(_suffix, own)]

    @cached_property
    def unclaimed_audio(self) -> tuple[Path, ...]:
        return tuple(files[0] for files in self.by_stem.values() if all(_suffix(f) in audio.SUFFIXES for f in files))

    @cached_property
    def shared(self) -> dict[str, dict[Path, Transcript | Spans]]:
        """By recording, what is said of it in the files that belong to no one audio file."""
        found: dict[str, dict[Path, Transcript | Spans]] = {}
        for stem, files in self.by_stem.items():
            for file in files if not self.audio(stem) else ():
                try:
                    accounts = _accounts(file) if _suffix(file) in _OF_MANY else {}
                except InputError as error:
                    log.warning("skipped: %s", error)
                    continue
                for recording, account in accounts.items():
                    found.setdefault(recording, {})[file] = account
        return found


def _accounts(file: Path) -> Mapping[str, Transcript | Spans]:
    return formats.read_uem(file) if _suffix(file) == ".uem" else {t.recording: t for t in formats.read(file)}


def _in_order(files: Sequence[Path]) -> list[Path]:
    return sorted(files, key=lambda file: (*_ANNOTATIONS, _suffix(file)).index(_suffix(file)))


def _with_reference(sound: Path, beside: Sequence[Path], folder: _Folder) -> Iterator[Recording]:
    recording, transcripts = Recording(sound.stem, (sound,)), []
    try:
        for file, other in pairwise(_in_order(beside)):
            if _suffix(file) == _suffix(other):
                raise InputError(f"both {file} and {other} are references for it: keep one beside the audio")
        for file in _in_order(beside):
            try:
                account = folder.shared.get(sound.stem, {}).get(file) or _own_account(file, sound.stem)
            except InputError as error:
                if _suffix(file) not in _GENERAL:
                    raise
                recording = replace(recording, notes=(*recording.notes, f"not taken as a reference: {error}"))
                continue
            if not isinstance(account, Transcript):
                recording = replace(recording, scored=account)
            elif account.words or _suffix(file) not in _GENERAL:
                transcripts.append(account)
    except InputError:
        yield recording  # a bad reference costs the scores, not the transcript
        raise
    yield replace(recording, reference=formats.merge(transcripts) if transcripts else None)


def _own_account(file: Path, stem: str) -> Transcript | Spans:
    accounts = _accounts(file)
    if stem not in accounts and len(accounts) != 1:
        raise InputError(f"{file} covers {len(accounts)} recordings, and {stem} is not among them")
    return accounts[stem] if stem in accounts else next(iter(accounts.values()))


def _with_audio(files: Sequence[Path], sound: tuple[Path, ...], folder: _Folder, *, named: bool) -> Iterator[Recording]:
    contents = []
    for file in _in_order(files):
        try:
            contents.append(formats.read(file))
        except NotATranscript:
            if named:
                raise
    if contents and all(len(content) == 1 for content in contents):
        transcript = formats.merge(content[0] for content in contents)
        yield Recording(transcript.recording, sound or folder.audio(transcript.recording), transcript)
        return
    accounts: dict[str, list[Transcript]] = {}
    for transcript in chain.from_iterable(contents):
        accounts.setdefault(transcript.recording, []).append(transcript)
    for name, own in accounts.items():
        yield Recording(name, folder.audio(name), formats.merge(own))
