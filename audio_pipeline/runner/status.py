"""Where the last run into a folder stands: what is done, failed and left."""

from collections import Counter
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from audio_pipeline.errors import InputError
from audio_pipeline.hub import Model
from audio_pipeline.runner.execute import read_run, waves
from audio_pipeline.runner.prepare import load_jobs
from audio_pipeline.runner.recipe import make_recipe
from audio_pipeline.runner.run import Run
from audio_pipeline.runner.steps import Failure
from audio_pipeline.runner.store import Store, is_alive

_LISTED = 10


@dataclass(frozen=True)
class Status:
    state: str  # running, stopped or finished
    done: tuple[str, ...]  # the recordings that are as far as the run is
    failures: tuple[Failure, ...]
    left: dict[str, str]  # recording -> its next stage
    steps: dict[str, int | str]  # how many recordings have passed a stage; done, failed or left for an experiment

    def __str__(self) -> str:
        failed = {failure.recording for failure in self.failures} - {None}
        lines = [f"{self.state.capitalize()}: {len(self.done)} done, {len(failed)} failed, {len(self.left)} left"]
        lines += [f"  {name:<16}{progress}" for name, progress in self.steps.items()]
        lines += map(str, self.failures)
        lines += [f"Left: {name}, from {step}" for name, step in list(self.left.items())[:_LISTED]]
        lines += [f"Left: {len(self.left) - _LISTED} more"] * (len(self.left) > _LISTED)
        return "\n".join(lines + ["Run the same command again to go on."] * (self.state == "stopped"))


def status(out: str | PathLike[str]) -> Status:
    """Ask the store under `out`, so that the answer holds during a run, after a kill, and while Slurm works alone."""
    store = Store(Path(out).expanduser().absolute())
    if not (saved := read_run(store)) or not store.root.is_dir():
        raise InputError(f"{out} holds no run: give the folder that was --out")
    run = _restore(saved, store)
    reported = {(failure["recording"], failure["stage"]): Failure(**failure) for failure in saved["failures"]}
    run.other_failures = [failure for failure in reported.values() if failure.stage not in run.settings]
    left: dict[str, str] = {}
    steps: dict[str, int | str] = {}
    for wave in waves(run):
        if left or "left" in steps.values():  # what comes next depends on results that are not there yet
            steps |= dict.fromkeys(wave.names, "left")
        elif wave.stages:
            for job in run.jobs:
                if step := wave.next_step(job):
                    job.failure = reported.get((job.id, step))
                    left |= {} if job.failure else {job.id: step}
            passed = Counter(step for job in run.everyone for step in job.results)
            steps |= {name: passed[name] for name in wave.names if passed[name] or left}
        elif step := wave.next_step(None):
            steps[step] = "failed" if (None, step) in reported else "left"
            run.other_failures += [reported[None, step]] if (None, step) in reported else []
        elif wave.names[0] in run.results:
            steps[wave.names[0]] = "done"
    unfinished = {failure.recording for failure in run.failures} | set(left)
    done = tuple(job.id for job in run.jobs if job.id not in unfinished)
    return Status(_state(saved["execution"], store), done, tuple(run.failures), left, steps)


def _restore(saved: dict[str, Any], store: Store) -> Run:
    """The run, with models that are good for keys only."""
    run = Run(make_recipe(saved["settings"]), store, load_jobs(store), frozenset(saved["recordings"]["splits"]))
    for step in saved["steps"]:
        run.settings[step] = run.recipe.settings(step, saved["chosen"])
    for step, models in saved["models"].items():
        run.models[step] = {role: Model(model["name"], Path(), model["revision"]) for role, model in models.items()}
    return run


def _state(execution: dict[str, Any], store: Store) -> str:
    since = (store.out / "run.json").stat().st_mtime
    dead = execution["state"] == "running" and not is_alive(execution["host"], execution["pid"], since=since)
    return "stopped" if dead else str(execution["state"])
