"""Doing steps. `perform` is the one function that local workers and Slurm tasks both end up in."""

import errno
import re
import shutil
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from audio_pipeline.errors import ModelError, PipelineError
from audio_pipeline.runner.pipeline import STEPS
from audio_pipeline.runner.publish import publish_job
from audio_pipeline.runner.run import Run
from audio_pipeline.runner.steps import Experiment, Job, Setup, Stage, Step
from audio_pipeline.runner.store import Facts, Store, digest

Task = Job | None  # None stands for the whole corpus, on which experiments work

_OVERHEAD = 0.01  # seconds that even the shortest recording takes
# How CUDA, torch, C++ and the loader of shared libraries say it.
_NO_MEMORY = re.compile("out of memory|allocate memory|bad_alloc|failed to map segment")
FOR_MEMORY = "allow more, or try fewer workers or a smaller model"


def name_of(task: Task) -> str | None:
    return task.id if task else None


@dataclass(frozen=True)
class Event:
    """News from a worker. `model` and `disk` are failures that would befall every recording, and end the run."""

    kind: Literal["start", "done", "failed", "model", "disk"]
    recording: str | None
    step: str = ""
    cause: str = ""


class Wave:
    """Consecutive stages, through which each recording goes by itself; or one experiment."""

    def __init__(self, run: Run, names: Sequence[str]) -> None:
        self.run, self.names = run, tuple(names)
        self.steps = [step for step in STEPS if step.name in names]
        self.stages = [step for step in self.steps if isinstance(step, Stage)]
        self._setups = {step.name: run.setup(step) for step in self.steps}
        self._prefixes = {step.name: _prefix(step.name, step.version, self._setups[step.name]) for step in self.steps}

    def missing(self, task: Task) -> Iterator[tuple[str, str, Callable[[Path], Facts | None]]]:
        """Take up what the store has for `task`, and yield the name, key and work of each step that it lacks.

        A step's key depends on the results before it, so the caller must do the work before asking for the next.
        """
        results = self.run.results if task is None else task.results
        for step in self.steps:
            assert isinstance(step, Stage | Experiment)
            if step.name in results or (step.audio and task is not None and not task.audio):
                continue
            arguments: Any = (self._setups[step.name],) if task is None else (self._setups[step.name], task)
            if (inputs := step.inputs(*arguments)) is None:
                continue
            key = digest(self._prefixes[step.name], inputs)
            while (result := self.run.store.find(step.name, key)) is None:
                yield step.name, key, partial(step.work, *arguments)
            results[step.name] = result

    def next_step(self, task: Task) -> str | None:
        """Take up what the store has for `task`, and name the first step that it lacks."""
        return next((name for name, _, _ in self.missing(task)), None)

    def left(self, task: Task, start: str | None = None) -> list[Stage[Any]]:
        """The stages that may still have to be done, from `start` if that is given."""
        if task is None:
            return []
        stages = self.stages[self.names.index(start) :] if start else self.stages
        return [stage for stage in stages if stage.name not in task.results and (task.audio or not stage.audio)]

    def weight(self, task: Task, start: str | None = None) -> float:
        """The work that is left, in rough seconds."""
        if task is None:
            return 1.0
        return sum(stage.cost for stage in self.left(task, start)) * max(task.duration, 1.0) / 3600 + _OVERHEAD

    def is_heavy(self, task: Task) -> bool:
        """Whether a large model may still have to be loaded."""
        return any(map(self._is_large, self.left(task)))

    def _is_large(self, step: Step[Any]) -> bool:
        models = self.run.models.get(step.name, {}).values()
        if step.light:  # a folder of weights would go onto the GPU, which has no room for a copy per core
            return any(model.path.is_dir() for model in models) and self.run.device != "cpu"
        return bool(models)

    def is_slow(self, name: str) -> bool:
        """Whether users should hear that this step has begun."""
        step = self.steps[self.names.index(name)]
        return not step.quick if isinstance(step, Experiment) else self._is_large(step)


def _prefix(name: str, version: int, setup: Setup[Any]) -> str:
    # A model counts by its revision, not by the name or path that it was given as.
    return digest(name, version, asdict(setup.settings) | {role: m.revision for role, m in setup.models.items()})


def perform(wave: Wave, tasks: Iterable[Task], report: Callable[[Event], None]) -> None:
    """Take each task through the wave, committing after every step. Models are loaded once, when first needed."""
    for task in tasks:
        recording, name = name_of(task), wave.names[0]
        try:
            for name, key, work in wave.missing(task):
                report(Event("start", recording, name))
                _do(wave.run, name, key, work)
                if task is not None:
                    wave.next_step(task)
                    publish_job(task)
        except Exception as error:
            report(_failure(error, recording, name, wave.run.store))
        else:
            report(Event("done", recording))


def _do(run: Run, name: str, key: str, work: Callable[[Path], Facts | None]) -> None:
    run.checkpoints = run.store.root / "checkpoints" / f"{name}-{key}"
    started = time.perf_counter()
    with run.store.partial() as folder:
        (folder / "out").mkdir(parents=True)
        try:
            facts = work(folder) or {}
        except Exception as error:
            if run.store.find(name, key):  # a second run on this folder got there first
                return
            if run.store.is_full():  # asked before the partial files go, for libraries whose errors do not say so
                raise OSError(errno.ENOSPC, "No space left on device") from error
            raise
        run.store.commit(name, key, folder, facts, round(time.perf_counter() - started, 3))
    shutil.rmtree(run.checkpoints, ignore_errors=True)


def is_disk_error(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _failure(error: Exception, recording: str | None, step: str, store: Store) -> Event:
    if is_disk_error(error):
        return Event("disk", recording, step, str(error))
    if isinstance(error, ModelError):
        return Event("model", recording, step, str(error))
    if isinstance(error, PipelineError):
        return Event("failed", recording, step, str(error))
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return Event("failed", recording, step, f"out of memory: {FOR_MEMORY}")
    log = store.root / "logs" / f"{step}-{recording or 'corpus'}.txt"
    store.write({log: "".join(traceback.format_exception(error)).encode(errors="backslashreplace")})
    return Event("failed", recording, step, f"{type(error).__name__}: {error} (traceback in {log})")
