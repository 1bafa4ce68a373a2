"""Which recordings a recipe means."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from audio_pipeline import corpora
from audio_pipeline.corpora.metadata import find_metadata, read_metadata
from audio_pipeline.errors import InputError, suggestion
from audio_pipeline.formats.source import name_key
from audio_pipeline.runner.prepare import prepare
from audio_pipeline.runner.progress import log
from audio_pipeline.runner.steps import Failure, Job
from audio_pipeline.runner.store import Store

if TYPE_CHECKING:
    from audio_pipeline.runner.recipe import Recipe


def list_sources(recipe: "Recipe", out: Path) -> tuple[list[corpora.Source], list[Failure]]:
    """Find the recipe's files, downloading those of a known corpus unless `data` names a copy."""
    if recipe.corpus in corpora.LOOSE_READERS:
        if not _paths(recipe) and recipe.corpus != "demo":
            raise InputError(f"the recipe {recipe.name} needs a folder to read: give it with --data")
        return corpora.LOOSE_READERS[recipe.corpus](_paths(recipe), out), []
    corpus, data = corpora.load(recipe.corpus), recipe.data_folder
    microphone = corpus.microphone(recipe.microphone)

    def wanted() -> list[corpora.Source]:
        sources = corpora.sources(corpus, data, recipe.microphone)
        _check_patterns(recipe, [source.id for source in sources])
        return [source for source in sources if _is_wanted(recipe, source.id, source.split)]

    failures = []
    if recipe.data is None:
        from audio_pipeline.corpora import download

        for needed in (corpus, *map(corpora.load, recipe.also)):
            download.fetch_archive(needed, data)
        if microphone and microphone.url:
            owners = {name: source.id for source in wanted() for name in source.absent}
            causes = download.fetch_audio(corpus, microphone, list(owners), data)
            failures = [Failure(owners[name], "download", cause) for name, cause in causes.items()]
    return wanted(), failures


def list_jobs(recipe: "Recipe", sources: Sequence[corpora.Source], store: Store) -> tuple[list[Job], list[Failure]]:
    table = Path(recipe.metadata).expanduser() if recipe.metadata else None
    jobs, failures = prepare(sources, store, language=recipe.language, speakers=recipe.speakers)
    for path in [table] if table else [find_metadata(folder) for folder in _paths(recipe) if folder.is_dir()]:
        if path:
            _describe(jobs, path, root=None if table else path.parent)
    if recipe.corpus in corpora.LOOSE_READERS or any(source.id is None for source in sources):
        _check_patterns(recipe, [job.id for job in jobs])
    jobs = [job for job in jobs if _is_wanted(recipe, job.id, job.split)]
    failures = [failure for failure in failures if _is_wanted(recipe, failure.recording, None)]
    if not jobs:
        raise InputError("\n".join(failure.cause for failure in failures) or "there are no such recordings")
    return jobs, failures


def _paths(recipe: "Recipe") -> list[Path]:
    given = [recipe.data] if recipe.data and recipe.corpus != "demo" else recipe.paths
    return [Path(os.path.abspath(Path(path).expanduser())) for path in given]  # noqa: PTH100 - links keep their names


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _is_wanted(recipe: "Recipe", name: str | None, split: str | None) -> bool:
    """What is not yet known counts as wanted."""
    named = name is None or not recipe.recordings or any(_matches(name, one) for one in recipe.recordings)
    return named and (split is None or not recipe.splits or split in recipe.splits)


def _check_patterns(recipe: "Recipe", names: Sequence[str | None]) -> None:
    known = [name for name in names if name is not None]
    for pattern in recipe.recordings if len(known) == len(names) else ():
        if not any(_matches(name, pattern) for name in known):
            raise InputError(f"no recording is called {pattern}{suggestion(pattern, known)}")


def _describe(jobs: Sequence[Job], table: Path, root: Path | None) -> None:
    """Apply a metadata table, whose rows may name a recording by its id, its file or the path to that file."""
    called: dict[str, list[Job]] = {}
    for job in jobs:
        if root and job.audio and not job.audio[0].is_relative_to(root):
            continue  # the table is another input folder's
        parts = PurePath(job.origin).parts
        tails = [PurePath(*parts[start:]) for start in range(len(parts))]
        names = {job.id, *(name.as_posix() for tail in tails for name in (tail, tail.with_suffix("")))}
        for name in set(map(name_key, names)):
            called.setdefault(name, []).append(job)
    for name, about in read_metadata(table).items():
        matches = called.get(name_key(name.replace("\\", "/")), [])
        matches = [job for job in matches if job.id == name] or matches
        if not matches:
            log.warning("%s lists %s, which is not among the recordings", table, name)
        elif len(matches) > 1:
            raise InputError(f"{table} lists {name}, which may be {' or '.join(job.id for job in matches[:3])}")
        for job in matches:
            job.speakers, job.split = about.speakers or job.speakers, about.split or job.split
            job.people = {**job.people, **about.people}
