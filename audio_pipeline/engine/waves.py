"""Doing steps. `Wave.perform` is the one function that local workers and Slurm tasks both end up in."""

import errno
import re
import shutil
import time
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

from audio_pipeline.engine.job import Failure, Job, Progress
from audio_pipeline.engine.keys import Arguments
from audio_pipeline.engine.publish import publish_job
from audio_pipeline.engine.run import Run
from audio_pipeline.engine.step import Call, Experiment, Stage, Step, Work
from audio_pipeline.engine.store import Result, Trace
from audio_pipeline.errors import ModelError, PipelineError

Task = Job | Experiment

_OVERHEAD = 0.01  # seconds that even the shortest recording takes
# How CUDA, torch, C++ and the loader of shared libraries say it.
_NO_MEMORY = re.compile("out of memory|allocate memory|bad_alloc|failed to map segment")
FOR_MEMORY = "allow more, or try fewer workers or a smaller model"


def name_of(task: Task) -> str:
    return task.id if isinstance(task, Job) else task.name


@dataclass(frozen=True)
class Event:
    """News from a worker. `model` and `disk` are failures that would befall every recording, and end the run."""

    kind: Literal["start", "done", "model", "disk"]
    task: str
    text: str = ""  # the step that starts, or the cause
    news: Mapping[str, Any] = field(default_factory=dict)  # `Progress.news`, when it is done


class Due(NamedTuple):
    step: Step
    trace: Trace
    call: Call


def is_worked_on(step: Step, progress: Progress, run: Run) -> bool:
    """Whether the step is done where its result is lacking. If not, what an earlier run made of it may be kept.

    Narrower options only limit the slow work. Whatever else the folder holds is kept up, so that it all agrees.
    """
    if isinstance(step, Stage) and step.transcribes:
        return step.name in run.asked and isinstance(progress, Job) and progress.selected
    held = step.table in progress.earlier and step.name not in run.skipped
    return step.always or step.name in run.asked or (held and (isinstance(step, Stage) or step.version is None))


def waves(run: Run, steps: Sequence[Step]) -> Iterator["Wave"]:
    # Stages can use an experiment's result only if it had something to train on. If not, none of them need wait.
    if "train" not in run.splits:
        steps = sorted(steps, key=lambda step: not isinstance(step, Stage))
    for _, together in groupby(steps, lambda step: isinstance(step, Experiment) and (step.side_by_side or step.name)):
        yield Wave(run, tuple(together))


@dataclass(frozen=True, eq=False)
class Wave:
    """Consecutive stages, through which each recording goes by itself; or experiments."""

    run: Run
    steps: tuple[Step, ...]
    _loaded: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def experiments(self) -> list[Experiment]:
        return [step for step in self.steps if isinstance(step, Experiment)]

    def portable(self) -> "Wave":
        """As a worker needs it: a stage sees only its own recording."""
        return Wave(replace(self.run, everyone=self.run.everyone if self.experiments else [], memo={}), self.steps)

    def progress(self, task: Task) -> Progress:
        return task if isinstance(task, Job) else self.run

    def ahead(self, task: Task) -> list[Step]:
        """The steps that `task` has yet to pass."""
        progress, steps = self.progress(task), self.steps if isinstance(task, Job) else [task]
        return [] if progress.stopped else [step for step in steps if step.name not in progress.passed]

    def due(self, task: Task) -> Due | None:
        """Take up what the store has for `task`, as far as the first step that it lacks."""
        progress = self.progress(task)
        for step in self.ahead(task):
            if isinstance(found := self._look_up(step, task), Due):
                return found
            progress.passed.add(step.name)
            if found:
                progress.results[step.name] = found
        return None

    def _look_up(self, step: Step, task: Task) -> Due | Result | None:
        if not is_worked_on(step, self.progress(task), self.run):
            return self._still_valid(step, task)
        if isinstance(task, Experiment):
            needed: Call | Result | None = task.needs(self.run)
        else:
            assert isinstance(step, Stage)
            needed = step.needs(task, self.run) if task.audio or not step.audio else None
        if not isinstance(needed, Call):
            return needed
        given = Arguments(step.name, step.version or self.run.code, needed.args, needed.kwargs)
        trace = Trace(given.key, sorted(given.files), given.models)
        return self.run.store.follow(step.name, trace) or Due(step, trace, needed)

    def _still_valid(self, step: Step, task: Task) -> Result | None:
        """What an earlier run made, if everything that it was made from still stands."""
        trace = self.progress(task).earlier.get(step.name)
        if trace is None or (step.name in self.run.skipped and not (isinstance(step, Stage) and step.transcribes)):
            return None
        if isinstance(task, Job):
            made = (content for result in task.results.values() for content in result.files.values())
            valid = {task.audio_key, task.reference_key, task.edits and task.edits.key, *made}.issuperset(trace.files)
        else:  # a slow experiment stands until it is asked for again, or a recording leaves
            valid = not self.run.store.unswept.exists()
        return self.run.store.follow(step.name, trace) if valid else None

    def fail(self, task: Task, name: str, cause: str) -> None:
        progress, step = self.progress(task), next(step for step in self.steps if step.name == name)
        progress.failures.append(Failure(task.id if isinstance(task, Job) else None, name, cause))
        progress.passed.add(name)
        progress.stopped |= isinstance(step, Stage) and step.transcribes

    def _left(self, task: Task, start: str = "") -> list[Stage]:
        """The stages that may still have to be done, from `start` if that is given."""
        if not isinstance(task, Job):
            return []
        first = [step.name for step in self.steps].index(start) if start else 0
        stages = [step for step in self.steps[first:] if isinstance(step, Stage) and step.name not in task.passed]
        return [stage for stage in stages if (task.audio or not stage.audio) and is_worked_on(stage, task, self.run)]

    def weight(self, task: Task, start: str = "") -> float:
        """The work that is left, in rough seconds."""
        if not isinstance(task, Job):
            return 1.0
        return sum(stage.cost for stage in self._left(task, start)) * max(task.duration, 1.0) / 3600 + _OVERHEAD

    def is_heavy(self, task: Task) -> bool:
        """Whether a large model may still have to be loaded."""
        return any(map(self._is_large, self._left(task)))

    def _is_large(self, step: Step) -> bool:
        models = self.run.models.get(step.table, {}).values()
        if step.light:  # a folder of weights would go onto the GPU, which has no room for a copy per core
            return any(model.path.is_dir() for model in models) and self.run.device != "cpu"
        return bool(models)

    def is_slow(self, name: str) -> bool:
        """Whether users should hear that this step has begun."""
        step = next(step for step in self.steps if step.name == name)
        return not step.quick if isinstance(step, Experiment) else self._is_large(step)

    def perform(self, task: Task, report: Callable[[Event], None]) -> None:
        """Take `task` through the wave, committing after every step. Models are loaded once, when first needed."""
        name, started = name_of(task), self.steps[0].name
        while True:
            try:
                due = self.due(task)
                if isinstance(task, Job):
                    publish_job(task)
                    task.save(due.step.name if due else None)
                if due is None:
                    break
                report(Event("start", name, started := due.step.name))
                self._do(due)
            except Exception as error:
                if isinstance(error, ModelError):
                    return report(Event("model", name, str(error)))
                if isinstance(error, OSError) and is_disk_error(error):
                    return report(Event("disk", name, str(error.strerror)))
                ahead = self.ahead(task)
                self.fail(task, step := ahead[0].name if ahead else started, self._cause(error, f"{step}-{name}"))
                if not ahead:
                    break
        report(Event("done", name, news=self.progress(task).news()))

    def _do(self, due: Due) -> None:
        store, name, key = self.run.store, due.step.name, due.trace.key
        checkpoints, started = store.root / "checkpoints" / f"{name}-{key}", time.perf_counter()
        with store.partial() as folder:
            (folder / "out").mkdir(parents=True)
            try:
                facts = due.call(Work(folder, checkpoints, self.run.placement.device, self._loaded))
            except Exception as error:
                if store.follow(name, due.trace):  # a second run on this folder got there first
                    return
                if store.is_full():  # asked before the partial files go, for libraries whose errors do not say so
                    raise OSError(errno.ENOSPC, "No space left on device") from error
                raise
            store.commit(name, key, folder, facts, round(time.perf_counter() - started, 3))
        shutil.rmtree(checkpoints, ignore_errors=True)

    def _cause(self, error: Exception, title: str) -> str:
        if isinstance(error, PipelineError):
            return str(error)
        if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
            return f"out of memory: {FOR_MEMORY}"
        log = self.run.store.root / "logs" / f"{title}.txt"
        self.run.store.write({log: "".join(traceback.format_exception(error)).encode(errors="backslashreplace")})
        return f"{type(error).__name__}: {error} (traceback in {log})"


def is_disk_error(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
