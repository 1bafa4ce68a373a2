"""One run of a recipe: its recordings, and what has been made of them so far."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audio_pipeline import corpora
from audio_pipeline.device import choose_device
from audio_pipeline.hub import Model
from audio_pipeline.runner.prepare import prepare
from audio_pipeline.runner.steps import Failure, Job, Setup, Step
from audio_pipeline.runner.store import Result, Store

if TYPE_CHECKING:
    from audio_pipeline.runner.recipe import Recipe


@dataclass
class Run:
    recipe: "Recipe"
    store: Store
    everyone: list[Job] = field(default_factory=list)  # failed ones too, sorted by id. A stage's worker has none
    splits: frozenset[str] = frozenset()  # those that the recordings are in
    settings: dict[str, Any] = field(default_factory=dict)  # by step, for the steps that are on
    models: dict[str, dict[str, Model]] = field(default_factory=dict)  # by step, then by role
    chosen: dict[str, dict[str, str]] = field(default_factory=dict)  # the names of models chosen automatically
    results: dict[str, Result] = field(default_factory=dict)  # of the experiments passed so far
    other_failures: list[Failure] = field(default_factory=list)  # those that do not stop a job
    checkpoints: Path = Path()  # where the experiment in progress may keep what must outlive a kill
    _corpora: dict[str, list[Job]] = field(default_factory=dict)

    @property
    def jobs(self) -> list[Job]:
        """The recordings that have not failed."""
        return [job for job in self.everyone if job.failure is None]

    def split(self, name: str) -> list[Job]:
        return [job for job in self.jobs if job.split == name]

    def corpus(self, name: str) -> list[Job]:
        """Another corpus's references, from the same data folder; empty if it is not there."""
        if name not in self._corpora:
            corpus, data = corpora.load(name), self.recipe.data_folder
            jobs, failures = prepare(corpora.sources(corpus, data) if corpus.locate(data) else [], self.store)
            self.other_failures += failures
            self._corpora[name] = jobs
        return self._corpora[name]

    def key(self, experiment: str) -> str | None:
        """The key of an earlier experiment's result; None if it is off, did not apply or failed."""
        return self.results[experiment].key if experiment in self.results else None

    @property
    def failures(self) -> list[Failure]:
        return [job.failure for job in self.everyone if job.failure] + self.other_failures

    @cached_property
    def device(self) -> str:
        """`cpu` or `cuda:N`. This can import torch, so ask only when about to choose or load a model."""
        if self.recipe.cluster and self.recipe.device != "cpu":  # the login node says nothing of the others
            return "cuda:0" if any(resources.gpus for resources in self.recipe.slurm.values()) else "cpu"
        return choose_device(self.recipe.device)

    def setup(self, step: Step[Any]) -> Setup[Any]:
        return Setup(self, self.settings[step.name], self.models.get(step.name, {}))
