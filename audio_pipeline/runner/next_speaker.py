"""Who speaks next: refitting on a corpus's training split, predicting in each recording, and scoring."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from audio_pipeline.corpora import LOOSE_READERS
from audio_pipeline.errors import ModelError
from audio_pipeline.files import read_json
from audio_pipeline.formats.table import write_table
from audio_pipeline.hub import Model, local_model
from audio_pipeline.runner.steps import Experiment, Job, NoSettings, Setup, Stage
from audio_pipeline.runner.store import Facts, json_bytes
from audio_pipeline.runner.turn_stages import prosody_of
from audio_pipeline.turns.dialogue.card import Card, find_tuned_model
from audio_pipeline.turns.next_speaker import SHIPPED, charts
from audio_pipeline.turns.next_speaker.items import MOST_SPEAKERS, TASKS, Floats, Items, Task, baselines, find_items
from audio_pipeline.turns.next_speaker.predictor import POOLED, Predictor, evidence, fit_pool, predictions
from audio_pipeline.turns.next_speaker.ranker import Ranker

if TYPE_CHECKING:
    from audio_pipeline.runner.run import Run
    from audio_pipeline.turns.dialogue.model import DialogueModel

TUNE = "train_dialogue_model"
TUNED = "dialogue-model"  # the folder that it writes
PREDICTIONS = "next_speaker.json"
_MODEL = "next-speaker.npz"
_WHOLE = ("chime", "dipco", "multilight")  # the paper takes these corpora's utterances as they come
FEWEST_WORDS = 50_000  # in a training split, for a refit to be tried
_FEWEST_ITEMS = 3_000  # of a task, below which it keeps the ranker that it has


@dataclass(frozen=True)
class PredictSettings:
    model: str = "shipped"  # or a next-speaker.npz that a run wrote, which turns refitting off
    dialogue_model: str = "auto"  # none, shipped or a tuned model's folder; auto is shipped for a corpus, else none
    utterances: Literal["auto", "sentences", "whole"] = "auto"


def _models(settings: PredictSettings, run: "Run") -> dict[str, Model]:
    path = SHIPPED if settings.model == "shipped" else Path(settings.model).expanduser()
    if not path.is_file():
        raise ModelError(f"the next-speaker model {settings.model} is not a file")
    models = {"model": local_model("next-speaker rankers" if path == SHIPPED else settings.model, path)}
    name = settings.dialogue_model
    if name == "auto":
        name = "none" if run.recipe.corpus in LOOSE_READERS else "shipped"
    if name != "none":
        models["base"], models["dialogue_model"] = find_tuned_model(name)
    return models


def cuts(run: "Run", corpus: str | None = None) -> bool:
    """Whether a corpus's utterances are cut into sentences; by default, the run's own corpus."""
    chosen = run.recipe.tables[PREDICT.name].utterances
    return (corpus or run.recipe.corpus).lower() not in _WHOLE if chosen == "auto" else bool(chosen == "sentences")


def items_of(job: Job, cut: bool, *, prosody: bool = False) -> dict[Task, Items]:
    transcript = job.transcript()
    # Where there are no times, the corpus's list of people is of the same labels, and may hold some who stay silent.
    cast = job.people if transcript.timing == "none" and set(transcript.speakers) <= set(job.people) else ()
    return find_items(transcript, cast, prosody_of(job) if prosody else None, cut=cut)


def held_out(jobs: Iterable[Job]) -> list[Job]:
    """The test split or, in a corpus without one, the dev split."""
    worded = [job for job in jobs if job.outline and job.outline.words]
    return [job for job in worded if job.split == "test"] or [job for job in worded if job.split == "dev"]


def keys(jobs: Iterable[Job]) -> list[object]:
    return [(job.id, job.transcript_key, sorted(job.people)) for job in jobs]


def load_dialogue_model(base: Model, tuned: Model, device: str) -> "DialogueModel":
    from audio_pipeline.turns.dialogue.model import DialogueModel

    return DialogueModel(base, device, tuned.path)


def _current_models(run: "Run") -> dict[str, Model]:
    """With the dialogue model that this run has tuned, unless the settings name another."""
    models, tuned = run.models[PREDICT.name], run.results.get(TUNE)
    if tuned is None or run.settings[PREDICT.name].dialogue_model != "auto":
        return models
    return models | run.models[TUNE] | {"dialogue_model": Model(TUNED, tuned.folder / "out" / TUNED, tuned.key)}


def _dialogue(setup: Setup[Any], items: Items, job: Job) -> Floats | None:
    """The dialogue model's probabilities after each line, if it is on, knows the language, and has not read this."""
    models = _current_models(setup.run)
    if "dialogue_model" not in models or job.outline is None:
        return None
    card = setup.load(Card.read, models["dialogue_model"].path)
    if job.id in card.recordings or (job.outline.language or "en") != (card.language or "en"):
        return None
    model = setup.load(load_dialogue_model, models["base"], models["dialogue_model"], setup.run.device)
    return model.next_speakers([(items.lines, items.speakers)])[0].astype(float)


def _train_inputs(setup: Setup[NoSettings]) -> object:
    run = setup.run
    jobs, settings = [job for job in run.split("train") if job.outline], run.settings.get(PREDICT.name)
    words = sum(job.outline.words for job in jobs if job.outline)
    if settings is None or settings.model != "shipped" or words < FEWEST_WORDS:
        return None
    revisions = [model.revision for model in _current_models(run).values()]
    prosody = [job.key("prosody") for job in jobs + run.split("dev")]
    return [keys(jobs), keys(run.split("dev")), prosody, bool(run.split("test")), cuts(run), revisions]


def _refit(jobs: Sequence[Job], cut: bool, task: Task) -> Ranker | None:
    from audio_pipeline.turns.next_speaker.fitting import fit_ranker

    found = [items for job in jobs if (items := items_of(job, cut, prosody=True).get(task))]
    return fit_ranker(found) if sum(map(len, found)) >= _FEWEST_ITEMS else None


def _train(setup: Setup[NoSettings], folder: Path) -> Facts:
    from audio_pipeline.runner.side_by_side import side_by_side

    run, models = setup.run, _current_models(setup.run)
    jobs, shipped = [job for job in run.split("train") if job.outline], Predictor.load(models["model"].path)
    rankers = side_by_side(partial(_refit, jobs, cuts(run)), TASKS)
    fitted = {task: ranker for task, ranker in zip(TASKS, rankers, strict=True) if ranker}
    seen = frozenset(job.id for job in jobs) | (shipped.recordings if len(fitted) < len(TASKS) else frozenset())
    predictor = Predictor({**shipped.rankers, **fitted}, seen)
    weighed: dict[Task, list[Any]] = {}
    for job in run.split("dev") if run.split("test") and "dialogue_model" in models else ():
        own = items_of(job, cuts(run), prosody=predictor.listens) if job.outline else {}
        if own and (dialogue := _dialogue(setup, own["text"], job)) is not None:
            for task, items in ((task, own[task]) for task in POOLED if task in own):
                both = evidence(predictor.rankers[task].logits(items), dialogue[items.after])
                weighed.setdefault(task, []).append((both, items.truth))
    replace(predictor, pools={task: fit_pool(own) for task, own in weighed.items()}).save(folder / "out" / _MODEL)
    return {"refitted": list(fitted)}


def _predict_inputs(setup: Setup[PredictSettings], job: Job) -> object:
    outline, refit = job.outline, setup.run.key(TRAIN.name)
    if not (outline and outline.words and outline.speakers > 1):
        return None
    if refit and (job.split == "train" or (job.split == "dev" and "test" in setup.run.splits)):
        return None
    return [keys([job]), job.key("prosody"), refit, setup.run.key(TUNE), cuts(setup.run)]


def _predict(setup: Setup[PredictSettings], job: Job, folder: Path) -> Facts:
    refit = setup.run.results.get(TRAIN.name)
    predictor = setup.load(Predictor.load, refit.folder / "out" / _MODEL if refit else setup.models["model"].path)
    found = items_of(job, cuts(setup.run), prosody=predictor.listens)
    dialogue = _dialogue(setup, found["text"], job) if found else None
    rows, counts = [], {}
    for task, items in found.items():
        systems = predictor.systems(items, dialogue)
        best = next(reversed(systems.values()))
        for one in predictions(items, best):
            guess = {"prediction": one.speaker, "probability": round(one.probabilities[one.speaker], 4)}
            rows.append({"task": task, "time": one.time, "truth": one.truth, **guess})
        right = baselines(items) | {name: own.argmax(1) == items.truth for name, own in systems.items()}
        right["best"] = best.argmax(1) == items.truth
        counts[task] = {name: [float(own.sum()), len(items)] for name, own in right.items()}
    (folder / PREDICTIONS).write_bytes(json_bytes(rows))
    crowded = not found and job.outline is not None and job.outline.speakers > MOST_SPEAKERS
    notes = [f"the next speaker is not predicted among more than {MOST_SPEAKERS} speakers"] if crowded else []
    return {"counts": counts, "seen": job.id in predictor.recordings, "notes": notes}


def _predicted(run: "Run") -> list[Job]:
    return [job for job in held_out(run.jobs) if job.key(PREDICT.name) and job.results[PREDICT.name].facts["counts"]]


def _score_inputs(setup: Setup[NoSettings]) -> object:
    results = [job.key(PREDICT.name) for job in _predicted(setup.run)]
    return [setup.run.recipe.corpus, results] if results else None


def _score(setup: Setup[NoSettings], folder: Path) -> Facts:
    run, predicted = setup.run, _predicted(setup.run)
    jobs = [job for job in predicted if not job.results[PREDICT.name].facts["seen"]]
    seen = len(predicted) - len(jobs)
    notes = [f"{seen} of the recordings are not scored, since the model was trained on them"] if seen else []
    rows = [
        {"recording": job.id, **row}
        for job in jobs
        for row in read_json(job.results[PREDICT.name].folder / PREDICTIONS)
    ]
    columns = ("recording", "task", "time", "truth", "prediction", "probability")
    write_table(folder / "out" / "next_speaker.csv", columns, rows)
    right, asked = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for job in jobs:
        for task, systems in job.results[PREDICT.name].facts["counts"].items():
            right.update({(task, name): own[0] for name, own in systems.items()})
            asked.update({(task, name): own[1] for name, own in systems.items()})
    if not asked:
        return {"notes": notes}
    # A system that sat some recordings out cannot stand beside the others.
    tasks: dict[str, Any] = {task: {"items": asked[task, "best"]} for task, _ in asked}
    for task, name in asked:
        if asked[task, name] == asked[task, "best"]:
            tasks[task][name] = charts.accuracy(right[task, name], asked[task, name])
    scores = {"items": tasks["text"]["items"], "same_speaker": tasks["text"]["never"]["value"]}
    scores |= {task: right[task, "best"] / asked[task, "best"] if task in tasks else None for task in TASKS}
    return {
        "scores": {"next_speaker": scores | {"tasks": tasks}},
        "results": [charts.task_chart(task, tasks[task], run.recipe.corpus) for task in TASKS if task in tasks],
        "notes": notes,
    }


TRAIN = Experiment(name="train_next_speaker", version=1, settings=NoSettings, inputs=_train_inputs, work=_train)
PREDICT = Stage(
    name="predict_next_speaker",
    version=1,
    settings=PredictSettings,
    models=_models,
    inputs=_predict_inputs,
    work=_predict,
    cost=0.3,
    light=True,
)
SCORE = Experiment(
    name="next_speaker",
    version=1,
    settings=NoSettings,
    inputs=_score_inputs,
    work=_score,
    quick=True,
)
