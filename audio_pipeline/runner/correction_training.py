"""The experiments that train correctors, and compare their variants."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audio_pipeline import scoring
from audio_pipeline.correction.card import ENGLISH, AdapterCard, Card, Language
from audio_pipeline.correction.settings import TrainSettings, TuneSettings, find_bert_lstm
from audio_pipeline.errors import InputError
from audio_pipeline.hub import Model, find_model
from audio_pipeline.runner.correct import listener
from audio_pipeline.runner.steps import Experiment, Job, NoSettings, Setup, Stage
from audio_pipeline.runner.store import Facts, read_transcript, transcript_bytes
from audio_pipeline.speech.attribute import attribute
from audio_pipeline.speech.models import choose_aligner

if TYPE_CHECKING:
    from audio_pipeline.correction.bert import Bert
    from audio_pipeline.correction.bert_lstm import BertLstm
    from audio_pipeline.correction.lessons import Course, Labelled, Lesson
    from audio_pipeline.runner.run import Run

_TIMED = "reference.json"
_FIRST_PASS = "first pass"
# On the paper's own Japanese meetings.
_PAPER = {_FIRST_PASS: 0.0762, "window 8": 0.0631, "window 16": 0.0629, "window 16 + speaker embeddings": 0.0627}
_PAPER |= {"window 32": 0.0624, "window 32 + speaker embeddings": 0.0579, "LLM after bert-lstm": 0.05}

Counts = dict[str, dict[str, scoring.ErrorCounts]]  # CDER by system, then by recording


def _time_inputs(setup: Setup[NoSettings], job: Job) -> object:
    tables, outline = setup.run.recipe.tables, job.reference_outline
    wanted = (tables[TRAIN.name].steps and _retrains(tables[TRAIN.name], setup.run)) or tables[TUNE.name].questions
    if wanted and job.key("transcribe") and outline and outline.words and outline.timing == "none":
        return [job.reference_key, job.key("decode"), job.outline and job.outline.language]
    return None


def _time_reference(setup: Setup[NoSettings], job: Job, folder: Path) -> Facts | None:
    from audio_pipeline.speech.align import Aligner
    from audio_pipeline.speech.force_align import force_align

    reference, language = job.reference(), job.outline and job.outline.language
    if not (reference and language and (model := choose_aligner(language))):
        return {"notes": ["its reference cannot be timed, so no first pass is simulated from it"]}
    timed = force_align(reference, job.decoded, setup.load(Aligner, model, setup.run.device), setup.run.device)
    (folder / _TIMED).write_bytes(transcript_bytes(timed))
    return None


TIME_REFERENCE = Stage(
    name="time_reference",
    version=1,
    settings=NoSettings,
    phase="correct",
    audio=True,
    inputs=_time_inputs,
    work=_time_reference,
    cost=0,  # it is part of no ordinary run
)


def _jobs(run: "Run") -> list[Job]:
    """The recordings whose references say who spoke which words; of the recipe's other corpora, those to train on."""
    others = [job for name in run.recipe.also for job in run.corpus(name) if job.split == "train"]
    return [job for job in run.jobs + others if (own := job.reference_outline) and own.words and own.speakers > 1]


def _inputs(run: "Run") -> object:
    stages = ("decode", "transcribe", TIME_REFERENCE.name)
    return [(job.id, job.split, job.language, job.reference_key, *map(job.key, stages)) for job in _jobs(run)]


def _labelled(jobs: Sequence[Job], voices: Model | None = None, device: str = "cpu") -> "list[Labelled]":
    from audio_pipeline.correction.lessons import Labelled

    listen, found = voices and listener(voices, device), []
    for job in jobs:
        timed = job.results[TIME_REFERENCE.name].folder / _TIMED if job.key(TIME_REFERENCE.name) else None
        reference = read_transcript(timed, job.id) if timed and timed.exists() else job.reference()
        assert reference
        if not job.key("transcribe"):
            found.append(Labelled(reference))
            continue
        if job.is_excerpt:
            reference = replace(reference, words=tuple(word for word in reference.words if word.end < job.duration))
        found.append(Labelled(reference, job.transcript("transcribe"), listen(job.decoded.mix) if listen else None))
    return found


def _language(jobs: Sequence[Job], recordings: "Sequence[Labelled]", start: Card | None) -> Language:
    codes = {job.language or (job.outline and job.outline.language) for job in jobs} - {None}
    if len(codes) != 1:
        found = f"are in {', '.join(sorted(map(str, codes)))}" if codes else "name no language"
        raise InputError(f"a corrector is for one language, and the recordings {found}: give --language")
    code = str(codes.pop())
    if start is None:
        return Language.of(code, (word for recording in recordings for word in recording.reference.words))
    if start.language.code != code:
        raise InputError(
            f'the BERT-LSTM is for {start.language.code}, not {code}: train a new one, with train_corrector.start = "" '
            "and a train_corrector.bert that knows the language"
        )
    return start.language


def _lasting_name(model: Model) -> str:
    """A name that finds the model from any working folder."""
    return str(model.path) if Path(model.name).expanduser().exists() else model.name


def _retrains(settings: TrainSettings, run: "Run") -> bool:
    return settings.on_cpu or (run.device != "cpu" and any(job.split == "train" for job in _jobs(run)))


def _train_models(settings: TrainSettings, run: "Run") -> dict[str, Model]:
    if settings.steps <= 0:
        return {}
    if not _retrains(settings, run):
        return find_bert_lstm(ENGLISH) if any(job.split == "test" for job in _jobs(run)) else {}
    sizes = settings.width, settings.bert_layers, settings.first_passes, min(settings.window, default=0)
    if min(sizes) < 1 or settings.width % 2:
        raise InputError("train_corrector needs an even width, and window, bert_layers and first_passes of at least 1")
    if settings.folds < 0 or settings.folds == 1 or not settings.speaker_embeddings:
        raise InputError("train_corrector needs folds of 0 or at least 2, and speaker_embeddings true, false or both")
    if not _jobs(run):
        raise InputError("there is nothing to train on: no recording has a reference with words of two speakers")
    models = find_bert_lstm(settings.start) if settings.start else {"bert": find_model(settings.bert)}
    if any(settings.speaker_embeddings):
        if "diarize" not in run.models:
            raise InputError("train_corrector.speaker_embeddings needs audio, and no recording has any")
        models["speaker_model"] = run.models["diarize"]["speaker_model"]
    return models


def _exam(jobs: Sequence[Job], bert: "Bert", voices: Model | None, device: str) -> "Course":
    """The real first passes, or without audio one simulated for each word."""
    from audio_pipeline.correction.lessons import Course

    words = sum(job.reference_outline.words for job in jobs if job.reference_outline and not job.recognised)
    return Course.of(_labelled(jobs, voices, device), words, 1, attribute, bert)


def _examine(counts: Counts, name: str, model: "BertLstm", recording: str, lessons: "Sequence[Lesson]") -> None:
    from audio_pipeline.correction.corrector import decide

    first = recording not in counts[_FIRST_PASS]
    for lesson in lessons:
        evidence = lesson.reading.evidence
        _add(counts, name, recording, lesson.cder(decide(evidence, model(lesson.reading))))
        if first:
            _add(counts, _FIRST_PASS, recording, lesson.cder(evidence.labels))


def _examined(counts: Counts, exam: "Course", held_out: str) -> Facts:
    note = f"{'real' if any(exam.real) else 'simulated'} first passes, {held_out}"
    return _facts(TRAIN.name, "Speaker correction by BERT-LSTM", note, counts)


def _score_shipped(setup: Setup[TrainSettings]) -> Facts:
    from audio_pipeline.correction.bert import Bert
    from audio_pipeline.correction.bert_lstm import BertLstm

    device, jobs = setup.run.device, [job for job in _jobs(setup.run) if job.split == "test"]
    model = BertLstm.load(setup.models["model"].path, device)
    _language(jobs, (), model.card)
    exam = _exam(jobs, Bert(setup.models["bert"], model.card.bert_layers, device), None, device)
    counts: Counts = {_FIRST_PASS: {}}
    for index, job in enumerate(jobs):
        _examine(counts, f"window {model.card.window}", model, job.id, exam.to_score(index))
    return _examined(counts, exam, "test split, the shipped model")


def _train(setup: Setup[TrainSettings], folder: Path) -> Facts:
    from audio_pipeline.correction.bert import Bert
    from audio_pipeline.correction.bert_lstm import BertLstm
    from audio_pipeline.correction.lessons import Course
    from audio_pipeline.correction.training import train, window_words

    settings, run, voices = setup.settings, setup.run, setup.models.get("speaker_model")
    if not _retrains(settings, run):
        return _score_shipped(setup)
    jobs = [job for job in _jobs(run) if settings.folds or job.split == "train"]
    if not jobs:
        raise InputError("no recording is in the split train: name some, or set train_corrector.folds")
    start = BertLstm.load(setup.models["model"].path, run.device) if settings.start else None
    layers, width = (start.card.bert_layers, start.card.width) if start else (settings.bert_layers, settings.width)
    bert, recordings = Bert(setup.models["bert"], layers, run.device), _labelled(jobs, voices, run.device)
    language = _language(jobs, recordings, start.card if start else None)
    course = Course.of(recordings, settings.simulated_words, settings.first_passes, attribute, bert)
    everyone = range(len(jobs))
    if not course.lessons(everyone):
        raise InputError("there is nothing to train on: references need times, or else audio beside them")

    # Each trial names who is trained on and who is scored; the last one's model is kept.
    trials: list[tuple[Sequence[int], Sequence[int]]]
    if settings.folds:
        scored, exam, folds = jobs, course, min(settings.folds, len(jobs))
        trials = [([i for i in everyone if i % folds != fold], everyone[fold::folds]) for fold in range(folds)]
        trials = [trial for trial in trials if course.lessons(trial[0])] + [(everyone, ())]
    else:
        scored = [job for job in _jobs(run) if job.split == "test"]
        exam = _exam(scored, bert, voices, run.device)
        trials = [(everyone, range(len(scored)))]

    counts: Counts = {_FIRST_PASS: {}}
    variants = list(product(settings.window, settings.speaker_embeddings))
    for (window, hears), (number, (trained, tested)) in product(variants, enumerate(trials)):
        lessons, name = course.lessons(trained), f"window {window}" + " + speaker embeddings" * hears
        speaker_model = _lasting_name(voices) if voices and hears else None
        length = window_words(lessons, window)
        card = Card(language, _lasting_name(setup.models["bert"]), layers, width, window, length, speaker_model)
        stem = f"corrector-{window}" + "-voices" * hears
        if (done := run.checkpoints / f"{stem}-{number}.safetensors").exists():
            model = BertLstm.load(done, run.device)
        else:
            checkpoint = done.with_suffix(".checkpoint")
            model = train(lessons, card, steps=settings.steps, device=run.device, start=start, checkpoint=checkpoint)
            model.save(done)
        model.save(folder / "out" / f"{stem if len(variants) > 1 else 'corrector'}.safetensors")
        for index in tested:
            _examine(counts, name, model, scored[index].id, exam.to_score(index))
    return _examined(counts, exam, "cross-validated by recording" if settings.folds else "test split")


TRAIN = Experiment(
    name="train_corrector",
    version=1,
    settings=TrainSettings,
    phase="correct",
    models=_train_models,
    inputs=lambda setup: [_retrains(setup.settings, setup.run), _inputs(setup.run)] if setup.models else None,
    work=_train,
)


def _tune_models(settings: TuneSettings, run: "Run") -> dict[str, Model]:
    if settings.questions <= 0:
        return {}
    if len(_jobs(run)) < 2:
        raise InputError("tune_llm needs at least two recordings whose references have words of two speakers")
    models = find_bert_lstm(settings.model)
    if Card.read(models["model"].path).speaker_model:
        raise InputError(f"tune_llm.model must be one without speaker embeddings, which {settings.model} has")
    return models | {"llm": find_model(settings.llm)}


def _tune(setup: Setup[TuneSettings], folder: Path) -> Facts:
    from audio_pipeline.correction.bert import Bert
    from audio_pipeline.correction.bert_lstm import BertLstm
    from audio_pipeline.correction.lessons import Course, real_lesson
    from audio_pipeline.correction.llm import Llm
    from audio_pipeline.correction.tuning import AFTER, examine, tune
    from audio_pipeline.language_model import LanguageModel

    settings, run, jobs = setup.settings, setup.run, _jobs(setup.run)
    training, held_out, scored = ([job for job in jobs if job.split == split] for split in ("train", "dev", "test"))
    if not training:  # as in a plain folder
        training, scored = scored, []
    if not held_out:
        training, held_out = [job for index, job in enumerate(training) if index % 5], training[::5]
    bert_lstm = BertLstm.load(setup.models["model"].path, run.device)
    bert = Bert(setup.models["bert"], bert_lstm.card.bert_layers, run.device)
    language = _language(training + held_out, (), bert_lstm.card)

    def lessons(jobs: Sequence[Job], questions: int) -> "list[Lesson]":
        words = 50 * questions  # about as many as raise that many
        jobs = random.Random(0).sample(jobs, len(jobs))  # the words may run out before the recordings do
        return Course.of(_labelled(jobs), words, 1, attribute, bert).lessons(range(len(jobs)))

    model = LanguageModel(setup.models["llm"], run.device, settings.bits)
    model.add_lora(settings.rank, settings.layers)
    llm = Llm(model, tuned=True)
    weights = tune(
        llm,
        bert_lstm,
        lessons(training, settings.questions),
        lessons(held_out, settings.questions // 3),
        questions=settings.questions,
        context=settings.context,
        rate=settings.rate,
        checkpoint=run.checkpoints / "lora.safetensors",
    )
    model.save_adapter(adapter := folder / "out" / "corrector-llm")
    AdapterCard(language, _lasting_name(setup.models["llm"]), settings.context, weights).write(adapter)

    counts: Counts = {_FIRST_PASS: {}}
    for job, recording in zip(scored, _labelled(scored), strict=True):
        for after in AFTER if (lesson := real_lesson(recording, bert)) else ():
            assert lesson
            labels, questions = examine(lesson, bert_lstm, after, settings.context)
            _add(counts, _FIRST_PASS if after == "first-pass" else "BERT-LSTM", job.id, lesson.cder(labels))
            _add(counts, f"LLM after {after}", job.id, lesson.cder(llm.correct(labels, questions, weights[after])))
    return _facts(TUNE.name, "Speaker correction by LLM", "real first passes, test split", counts)


TUNE = Experiment(
    name="tune_llm",
    version=1,
    settings=TuneSettings,
    phase="correct",
    models=_tune_models,
    inputs=lambda setup: _inputs(setup.run) if setup.models else None,
    work=_tune,
)


def _add(counts: Counts, system: str, recording: str, cder: scoring.ErrorCounts) -> None:
    own = counts.setdefault(system, {})
    own[recording] = own[recording] + cder if recording in own else cder


def _facts(key: str, title: str, note: str, counts: Counts) -> Facts:
    if not counts[_FIRST_PASS]:
        return {}
    scores = {name: scoring.summarize({id_: {"cder": one} for id_, one in own.items()}) for name, own in counts.items()}

    def row(name: str, cder: Mapping[str, Any]) -> dict[str, object]:
        interval = dict(zip(("low", "high"), cder["interval"] or (), strict=False))
        return {"name": name, "kind": "baseline" if name == _FIRST_PASS else "ours", "value": cder["rate"], **interval}

    rows = [row(name, own["total"]["cder"]) for name, own in scores.items()]
    rows += [
        {"name": f"{name}, paper's data", "kind": "paper", "value": _PAPER[name]} for name in scores if name in _PAPER
    ]
    table = {"title": title, "measure": "CDER, lower is better", "note": note, "percent": True, "rows": rows}
    return {"scores": {key: scores}, "results": [table]}
