"""Tuning a dialogue model, and the study of its surprisal by speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from audio_pipeline.errors import InputError
from audio_pipeline.files import digest_file, read_json
from audio_pipeline.formats.table import write_table
from audio_pipeline.hub import Model, find_model
from audio_pipeline.runner.next_speaker import FEWEST_WORDS, TUNE, TUNED, held_out, keys
from audio_pipeline.runner.steps import Experiment, Job, Setup
from audio_pipeline.runner.store import Facts, digest
from audio_pipeline.turns.dialogue import stimuli as tables
from audio_pipeline.turns.dialogue.card import Card, find_tuned_model
from audio_pipeline.turns.dialogue.stimuli import Stimulus, Surprisal

if TYPE_CHECKING:
    from audio_pipeline.runner.run import Run

_FULL_TURN = 4  # words: second turns of this length are also reported apart, since "Yeah." gives its speaker away


@dataclass(frozen=True)
class TrainSettings:
    retrain: Literal["auto", "always", "never"] = "auto"  # auto: on a GPU, if there is a train split to speak of
    base: str = "distilbert/distilgpt2"
    speaker_embeddings: bool = True
    epochs: float = 1.0
    heard_share: float = 0.1  # of the text, read once more without punctuation and in the order heard
    rank: int = 16
    rate: float = 1e-3
    batch: int = 4  # windows of 256 tokens

    def __post_init__(self) -> None:
        if min(self.epochs, self.rank, self.rate, self.batch) <= 0 or self.heard_share < 0:
            raise InputError("in train_dialogue_model, epochs, rank, rate and batch must be above 0")


def _training(run: "Run") -> list[Job]:
    return [job for job in run.split("train") if job.outline and job.outline.words]


def _base(settings: TrainSettings, run: "Run") -> dict[str, Model]:
    words = sum(job.outline.words for job in _training(run) if job.outline)
    wanted = (
        words >= FEWEST_WORDS and run.device != "cpu" if settings.retrain == "auto" else settings.retrain == "always"
    )
    return {"base": find_model(settings.base)} if wanted else {}


def _train(setup: Setup[TrainSettings], folder: Path) -> None:
    from audio_pipeline.turns.dialogue.train import train_dialogue_model

    run, options = (
        setup.run,
        {name: value for name, value in vars(setup.settings).items() if name not in ("retrain", "base")},
    )
    if not _training(run):
        raise InputError("no recording is in the train split: give them one in a metadata table")
    transcripts, checkpoint = [job.transcript() for job in _training(run)], run.checkpoints / "dialogue.safetensors"
    model = train_dialogue_model(setup.models["base"], transcripts, run.device, checkpoint=checkpoint, **options)
    model.save(folder / "out" / TUNED)


TRAIN = Experiment(
    name=TUNE,
    version=1,
    settings=TrainSettings,
    models=_base,
    inputs=lambda setup: keys(_training(setup.run)) if setup.models else None,
    work=_train,
)


@dataclass(frozen=True)
class StudySettings:
    base: str = ""  # a causal model; without one, the step is off
    conversations: tuple[int, ...] = (5, 28)
    words: int = 0  # taken from the start of each conversation; 0 for all
    epochs: float = 1.0
    pairs: int = 1000  # of held-out utterances, from which the stimuli are derived
    stimuli: str = ""  # or a CSV of your own
    dialogue_model: str = "shipped"  # is scored beside the study's own models; none leaves it out

    def __post_init__(self) -> None:
        if min(*self.conversations, self.epochs, self.pairs) <= 0 or self.words < 0:
            raise InputError("in surprisal, conversations, epochs and pairs must be above 0, and words at least 0")


def _study_models(settings: StudySettings, run: "Run") -> dict[str, Model]:
    models = {"base": find_model(settings.base)} if settings.base else {}
    if models and settings.dialogue_model != "none":
        models["dialogue_base"], models["dialogue_model"] = find_tuned_model(settings.dialogue_model)
    return models


def _study_inputs(setup: Setup[StudySettings]) -> object:
    if not setup.settings.base:
        return None
    own = setup.settings.stimuli and digest_file(Path(setup.settings.stimuli).expanduser())
    return [keys(_training(setup.run)), own or keys(held_out(setup.run.jobs))]


def _scored(
    setup: Setup[StudySettings], name: str, design: tuple[int, bool] | Model | None, stimuli: Sequence[Stimulus]
) -> list[Surprisal]:
    """`design` is how many conversations to tune on and whether with speaker embeddings; a tuned model; or neither."""
    from audio_pipeline.turns.dialogue.model import DialogueModel
    from audio_pipeline.turns.dialogue.surprisal import score_stimuli
    from audio_pipeline.turns.dialogue.train import train_dialogue_model

    run, settings, kept = setup.run, setup.settings, setup.run.checkpoints / f"{digest(name)}.json"
    if (costs := read_json(kept)) is None:
        if isinstance(design, tuple):
            # In the order of their ids' hashes: a fixed shuffle, in which each smaller set lies within the larger.
            whole = [job.transcript() for job in sorted(_training(run), key=lambda job: digest(job.id))[: design[0]]]
            model = train_dialogue_model(
                setup.models["base"],
                [replace(one, words=one.words[: settings.words or None]) for one in whole],
                run.device,
                speaker_embeddings=design[1],
                epochs=settings.epochs,
                batch=2,
                checkpoint=kept.with_suffix(".safetensors"),
            )
        else:
            model = DialogueModel(
                setup.models["dialogue_base" if design else "base"], run.device, design.path if design else None
            )
        costs = [(one.same, one.different) for one in score_stimuli(model, stimuli)]
        run.store.write_json(kept, costs)
    return [Surprisal(stimulus, *own) for stimulus, own in zip(stimuli, costs, strict=True)]


def _study(setup: Setup[StudySettings], folder: Path) -> Facts:
    run, settings, tuned = setup.run, setup.settings, setup.models.get("dialogue_model")
    if (needed := max(settings.conversations, default=0)) > len(_training(run)):
        raise InputError(f"the study tunes on {needed} conversations, and the train split has {len(_training(run))}")
    if settings.stimuli:
        stimuli, source = tables.read_stimuli(Path(settings.stimuli).expanduser()), Path(settings.stimuli).name
    else:
        seen = Card.read(tuned.path).recordings if tuned else ()
        unseen = [job.transcript() for job in held_out(run.jobs) if job.id not in seen]
        stimuli = tables.derive_stimuli(unseen, settings.pairs)
        source = f"{len(stimuli) // 3:,} pairs of held-out utterances, not the study's own stimuli"
    designs: dict[str, tuple[int, bool] | Model | None] = {"pretrained": None}
    for count in settings.conversations:
        designs |= {f"{count} conversations": (count, False), f"{count} conversations, embeddings": (count, True)}
    designs |= {"dialogue model": tuned} if tuned else {}
    scores: dict[str, Any] = {}
    for name, design in designs.items():
        results = _scored(setup, name, design, stimuli)
        tables.write_surprisals(
            folder / "out" / "surprisal" / f"{'-'.join(name.replace(',', '').split())}.csv", results
        )
        scores[name] = {
            "cells": tables.cells(results),
            "true_speaker": tables.preferences(results),
            "true_speaker_full_turns": tables.preferences(results, _FULL_TURN),
            "response_time": tables.correlations(results),
        }
    cells = [{"model": name, **cell} for name, own in scores.items() for cell in own["cells"]]
    write_table(folder / "out" / "surprisal.csv", list(cells[0]), cells)
    rows = [{"name": "Chance", "kind": "baseline", "value": 0.5}]
    rows += [
        {"name": name, "kind": "ours", "value": own["true_speaker"].get("balanced")} for name, own in scores.items()
    ]
    chart = {"title": "The true speaker is the less surprising", "measure": "share of pairs", "percent": True}
    return {
        "scores": {"surprisal": {"stimuli": source, "models": scores}},
        "results": [chart | {"note": source, "rows": rows}],
    }


STUDY = Experiment(
    name="surprisal", version=1, settings=StudySettings, models=_study_models, inputs=_study_inputs, work=_study
)
