"""Turn-end prediction: each recording's predictions, the paper's study, and training the network."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from audio_pipeline.engine.job import Job
from audio_pipeline.engine.keys import File
from audio_pipeline.engine.run import Run
from audio_pipeline.engine.step import Call, Experiment, Stage, Work, call
from audio_pipeline.engine.store import Facts
from audio_pipeline.errors import InputError, ModelError
from audio_pipeline.hub import Model, local_model
from audio_pipeline.steps.inputs import StoredProsody, StoredTranscript, best_timed, file_of, prosody_of, transcript_of
from audio_pipeline.steps.prepare import others_to_train_on
from audio_pipeline.transcript import Transcript
from audio_pipeline.turns.arrays import save_arrays
from audio_pipeline.turns.dialogue.card import find_tuned_model
from audio_pipeline.turns.structure import TurnRules
from audio_pipeline.turns.turn_end import SHIPPED, SHIPPED_VOICE

if TYPE_CHECKING:
    from audio_pipeline.turns.turn_end.dataset import Examples

_ODDS = "odds.npy"


@dataclass(frozen=True)
class TurnEndSettings:
    model: str | None = None  # a turn_end.npz from `train_turn_end`; None for the shipped one
    prosody_model: str | None = None  # a turn_end_prosody.npz from this step; None for the shipped one
    dialogue_model: str = "none"  # shipped, or a tuned model's folder: pooled with the network on the dev split
    folds: int = 0  # 2 or more cross-validates the paper's classifiers and the prosody model, by recording
    references: bool = True  # false scores on our own output even where there is a reference with word times

    def __post_init__(self) -> None:
        if self.folds < 0 or self.folds == 1:
            raise InputError(f"turn_end.folds must be 0, or 2 or more, not {self.folds}")


@dataclass(frozen=True)
class TrainSettings:
    steps: int = 0  # for each network, of 2,304 words each; 0 trains nothing


@dataclass(frozen=True)
class _Conversation:
    id: str
    transcript: StoredTranscript
    rules: TurnRules
    prosody: StoredProsody | None = None
    odds: File | None = None  # that `predict_turn_end` found

    def load(self) -> "tuple[Transcript, Examples]":
        from audio_pipeline.turns.turn_end.dataset import TASKS, Examples

        transcript = self.transcript.load(self.id)
        examples = Examples.of(
            transcript, self.rules.backchannels_in(transcript), self.prosody.load() if self.prosody else None
        )
        return transcript, replace(
            examples, odds=dict(zip(TASKS, np.load(self.odds.path), strict=True))
        ) if self.odds else examples


def _conversations(jobs: Iterable[Job], run: Run, references: bool) -> list[_Conversation]:
    """Those that have word times and two speakers."""
    found = []
    for job in jobs:
        stored = best_timed(job, references)
        if stored and stored.outline.words and stored.outline.timing == "word" and stored.outline.speakers > 1:
            measured = (
                (prosody_of(job), file_of(job, PREDICT.name, _ODDS)) if stored == transcript_of(job) else (None, None)
            )
            found.append(_Conversation(job.id, stored, run[TurnRules], *measured))
    return found


def _models(run: Run) -> dict[str, Model]:
    settings, found = run[TurnEndSettings], {}
    for role, given, shipped, name in (
        ("network", settings.model, SHIPPED, "turn-end network"),
        ("voice", settings.prosody_model, SHIPPED_VOICE, "turn-end prosody model"),
    ):
        if not (path := Path(given).expanduser() if given else shipped).is_file():
            raise ModelError(f"the turn-end model {path} is not a file")
        found[role] = local_model(given or name, path)
    return found


def _prediction_needs(job: Job, run: Run) -> Call | None:
    found = _conversations([job], run, references=False) if job.split != "train" else []
    return call(_predict, found[0], **run.models[PREDICT.name]) if found else None


def _predict(work: Work, conversation: _Conversation, network: Model, voice: Model) -> Facts:
    from audio_pipeline.turns.turn_end.dataset import TASKS
    from audio_pipeline.turns.turn_end.model import TurnEndModel

    model, (_, examples) = work.load(TurnEndModel.load, network.path, voice.path), conversation.load()
    examples = replace(examples, odds=model.odds(examples, TASKS, only_asked=True))
    np.save(work.folder / _ODDS, [examples.odds[task] for task in TASKS])
    probability, prediction = model.predict(examples)
    columns = {"word": examples.order, "probability": probability.round(4), "prediction": prediction * 1}
    columns["truth"] = examples.labels.take * 1
    kept = {name: column[examples.scored_rows].tolist() for name, column in columns.items()}
    (work.folder / "turn_end.json").write_text(json.dumps(kept))
    unread = (
        f"the turn-end model does not know the language {examples.language}, so it goes by timing and prosody alone"
    )
    return {} if model.reads(examples.language) else {"notes": [unread]}


def _study_models(run: Run) -> dict[str, Model]:
    models = _models(run)
    if (name := run[TurnEndSettings].dialogue_model) != "none":
        if "dev" not in run.splits:
            raise InputError("turn_end.dialogue_model needs a dev split, on which it is weighed against the network")
        models["base"], models["dialogue_model"] = find_tuned_model(name)
    return models


def _study_needs(run: Run) -> Call | None:
    settings, models = run[TurnEndSettings], run.models[TURN_END.name]
    names = ("test", "train", "dev") if "base" in models else ("test", "train")
    splits = {name: _conversations(run.split(name), run, settings.references) for name in names}
    adapting = not (settings.model or settings.prosody_model)  # a model that is named is used as it is
    return call(_study, splits, models, settings.folds, settings.references, adapting) if splits["test"] else None


def _study(
    work: Work,
    splits: Mapping[str, Sequence[_Conversation]],
    models: Mapping[str, Model],
    folds: int,
    references: bool,
    adapting: bool,
) -> Facts:
    from audio_pipeline.turns.turn_end import experiment
    from audio_pipeline.turns.turn_end.model import TurnEndModel

    model, dialogue = work.load(TurnEndModel.load, models["network"].path, models["voice"].path), None
    if "base" in models:
        from audio_pipeline.turns.dialogue.model import DialogueModel

        dialogue = work.load(DialogueModel, models["base"], work.device, models["dialogue_model"].path)
    test, train, dev = (map(_Conversation.load, splits.get(name, ())) for name in ("test", "train", "dev"))
    found = experiment.score(model, test, train, dev, folds=folds, adapting=adapting, dialogue=dialogue, out=work.out)
    return asdict(found) | {"of_speakers": {"turn_end.csv": references} if found.scores else {}}


def _training_needs(run: Run) -> Call | None:
    if (steps := run[TrainSettings].steps) <= 0:
        return None
    groups = run.split("train"), others_to_train_on(run), run.split("dev")
    plain = [[replace(one, prosody=None, odds=None) for one in _conversations(jobs, run, True)] for jobs in groups]
    return call(_train, plain, run[TurnRules], steps)


def _train(work: Work, groups: Sequence[Sequence[_Conversation]], rules: TurnRules, steps: int) -> None:
    from audio_pipeline.turns.turn_end.experiment import annotated_and_simulated
    from audio_pipeline.turns.turn_end.network import train_model

    if not (groups[0] and groups[2]):
        raise InputError("training the turn-end model needs recordings with word times in both `train` and `dev`")
    train, others, dev = (annotated_and_simulated(map(_Conversation.load, group), rules) for group in groups)
    save_arrays(work.out / "turn_end.npz", train_model(train, others, dev, steps, work.device, work.checkpoints).arrays)


PREDICT = Stage(name="predict_turn_end", models=_models, light=True, needs=_prediction_needs, cost=0.3)
TURN_END = Experiment(name="turn_end", settings=TurnEndSettings, models=_study_models, light=True, needs=_study_needs)
TRAIN = Experiment(name="train_turn_end", version=7, settings=TrainSettings, needs=_training_needs)
