"""Carrying out a recipe. `run`, `analyze` and `recipe` all come here."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

from audio_pipeline.device import choose_device
from audio_pipeline.errors import DiskFull, InputError, ModelError
from audio_pipeline.files import read_json
from audio_pipeline.formats.table import table_text
from audio_pipeline.runner import summary
from audio_pipeline.runner.listing import list_jobs, list_sources
from audio_pipeline.runner.local import LocalPool
from audio_pipeline.runner.outcome import Outcome
from audio_pipeline.runner.prepare import identify_audio, save_jobs
from audio_pipeline.runner.progress import Progress, counted, log
from audio_pipeline.runner.publish import from_bytes, outputs, publish, publish_job, withdraw_audio
from audio_pipeline.runner.recipe import Recipe
from audio_pipeline.runner.run import Run
from audio_pipeline.runner.steps import Failure, Stage
from audio_pipeline.runner.store import FORMAT, Store, json_bytes, machine
from audio_pipeline.runner.work import Event, Task, Wave, is_disk_error, name_of

_MANY_NOTES = 20


class Pool(Protocol):
    def run(self, wave: Wave, tasks: Sequence[Task]) -> Iterator[Event]: ...
    def close(self) -> None: ...


def execute(recipe: Recipe, out: Path) -> Outcome:
    """Do whatever the store under `out` lacks, and bring the files there up to date."""
    store = Store(out.expanduser().absolute())
    earlier = read_run(store)
    try:
        sources, undownloaded = list_sources(recipe, store.out)
        store.root.mkdir(parents=True, exist_ok=True)
        store.sweep()
        run = Run(recipe, store)
        run.everyone, unread = list_jobs(recipe, sources, store)
        run.splits = frozenset(job.split for job in run.everyone)
        run.other_failures = undownloaded + unread
        _settle(run, earlier.get("chosen", {}))
        return _carry_out(run)
    except OSError as error:
        if is_disk_error(error):
            raise _disk_full(error.strerror) from error
        if error.filename is None:
            raise
        raise InputError(f"cannot use {error.filename}: {error.strerror}") from error


def read_run(store: Store) -> dict[str, Any]:
    """The last run's run.json; empty if there was none."""
    path = store.out / "run.json"
    if not path.exists():
        return {}
    earlier = read_json(path)
    if not isinstance(earlier, dict) or not isinstance(earlier.get("format"), int):
        raise InputError(f"{path} is not one that audio-pipeline wrote: move it away, or choose another folder")
    if earlier["format"] > FORMAT:
        raise InputError(f"{store.out} was written by a later release of audio-pipeline: upgrade to open it")
    return earlier


def _settle(run: Run, chosen: dict[str, dict[str, str]]) -> None:
    """Fix each step's settings and models, so that a wrong name stops the run before any work."""
    run.chosen = chosen
    heard = any(job.audio for job in run.everyone)
    if run.recipe.device != "auto" and not run.recipe.cluster:
        choose_device(run.recipe.device)
    for step in run.recipe.steps:
        if step.audio and not heard:
            continue
        open_roles = {role for role, value in vars(run.recipe.tables[step.name]).items() if value is None}
        run.settings[step.name] = settings = run.recipe.settings(step.name, chosen)
        if models := step.models and step.models(settings, run):
            run.models[step.name] = dict(models)
            if automatic := {role: model.name for role, model in models.items() if role in open_roles}:
                run.chosen[step.name] = chosen.get(step.name, {}) | automatic
    if run.models:
        names = dict.fromkeys(model.name for own in run.models.values() for model in own.values())
        log.info("Models: %s", ", ".join(names))


def waves(run: Run) -> Iterator[Wave]:
    steps = [step for step in run.recipe.steps if step.name in run.settings]
    # Stages can use an experiment's result only if it had something to train on. If not, none of them need wait.
    if "train" not in run.splits:
        steps.sort(key=lambda step: not isinstance(step, Stage))
    for _, together in groupby(steps, key=lambda step: isinstance(step, Stage) or step.name):
        yield Wave(run, [step.name for step in together])


def _carry_out(run: Run) -> Outcome:
    for job in counted([job for job in run.everyone if job.audio], "reading audio"):
        identify_audio(job)
    for failure in run.failures:
        log.error("%s", failure)
    save_jobs(run.everyone, run.store)
    _save(run, "running")
    try:
        with closing(_pool(run)) as pool:
            for wave in waves(run):
                _run_wave(wave, pool)
        return _finish(run)
    except BaseException:
        with suppress(OSError):
            _save(run, "stopped")
        raise


def _pool(run: Run) -> Pool:
    if run.recipe.cluster is None:
        return LocalPool()
    from audio_pipeline.runner.slurm import SlurmPool

    return SlurmPool()


def _run_wave(wave: Wave, pool: Pool) -> None:
    run = wave.run
    tasks: Sequence[Task] = run.jobs if wave.stages else [None]
    due = {name_of(task): task for task in tasks if wave.next_step(task)}
    left = {name: wave.weight(task) for name, task in due.items()}
    heavy = {name for name, task in due.items() if wave.is_heavy(task)}
    progress, saved = Progress(len(due), sum(left.values())), 0.0
    for event in pool.run(wave, list(due.values())) if due else ():
        name, task = event.recording, due[event.recording]
        if event.kind == "disk":
            raise _disk_full(event.cause)
        if event.kind == "model":
            raise ModelError(event.cause)
        if event.kind == "start":
            now = wave.weight(task, start=event.step)
            progress.work(left[name] - now)
            left[name] = now
            progress.tell(f"{name or 'all recordings'}: {event.step}", always=wave.is_slow(event.step))
            continue
        lacking = wave.next_step(task)
        progress.end(left[name], failed=lacking is not None)
        if lacking is None:
            progress.tell(f"{name or 'all recordings'}: done", always=name in heavy)
            continue
        failure = Failure(name, lacking, event.cause or "its result is not in the store")
        log.error("%s", failure)
        if task:
            task.failure = failure
        else:
            run.other_failures.append(failure)
        if time.monotonic() - saved > 10:  # for `status`
            _save(run, "running")
            saved = time.monotonic()


def _finish(run: Run) -> Outcome:
    rows, scores = summary.recording_rows(run), summary.scores(run)
    columns = [*dict.fromkeys(column for row in rows for column in row if column != "notes"), "notes"]
    own = {"scores.json": json_bytes(scores), "recordings.csv": table_text(columns, rows, ",").encode(errors="replace")}
    files = outputs(run.results.values()) | {name: from_bytes(content) for name, content in own.items()}
    kept = [note for job in counted(run.everyone, "writing") for note in publish_job(job)]
    kept += publish(run.store, run.store.out, files)
    if not run.recipe.keep_audio:
        withdraw_audio(run.store)
    described = _save(run, "finished")
    notes = [f"{name}: {note}" for name, found in described["notes"].items() for note in found]
    for note in notes[:_MANY_NOTES] + kept:
        log.warning("%s", note)
    if len(notes) > _MANY_NOTES:
        log.warning("%d more notes are in run.json", len(notes) - _MANY_NOTES)
    transcribed = {job.id: job for job in run.jobs if job.transcript_key}
    return Outcome(run.store.out, tuple(run.failures), scores, described, transcribed, summary.charts(run))


def _save(run: Run, state: str) -> dict[str, Any]:
    described = summary.describe(run)
    execution = {"state": state, "host": machine(), "pid": os.getpid(), "seconds": summary.seconds(run)}
    run.store.write_json(run.store.out / "run.json", described | {"execution": execution})
    return described


def _disk_full(cause: str | None) -> DiskFull:
    return DiskFull(f"the disk or the quota is full ({cause}). Finished work is kept: make room and run this again")
