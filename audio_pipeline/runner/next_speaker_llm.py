"""The paper's benchmark: an LLM prompted for each item, zero-shot and tuned, its ablations, and people's guesses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from audio_pipeline.errors import InputError
from audio_pipeline.files import digest_file, read_json
from audio_pipeline.formats.table import write_table
from audio_pipeline.hub import Model, find_model
from audio_pipeline.runner.next_speaker import PREDICT, PREDICTIONS, cuts, held_out, items_of, keys
from audio_pipeline.runner.steps import Experiment, Job, Setup
from audio_pipeline.runner.store import Facts, digest
from audio_pipeline.turns.next_speaker import agreement, charts
from audio_pipeline.turns.next_speaker.items import Items, Question, baselines, sample

if TYPE_CHECKING:
    from audio_pipeline.runner.run import Run


@dataclass(frozen=True)
class LlmSettings:
    llm: str = ""  # a causal model; without one or `guesses`, the step is off
    bits: Literal[16, 8, 4] = 8
    items: int = 1000  # a seeded sample of each corpus's held-out items; 0 for all
    context: int = 8  # utterances in a prompt
    train_items: int = 20_000  # 0 asks zero-shot only
    rate: float = 5e-4
    train_also: tuple[str, ...] = ()  # corpora whose training splits get equal shares of the mixture
    test_also: tuple[str, ...] = ()
    contexts: tuple[int, ...] = ()  # ablations: other numbers of utterances,
    original_names: bool = False  # the corpus's own speaker labels,
    each_corpus: bool = False  # and each corpus of the mixture alone
    guesses: str = ""  # a CSV of people's guesses

    def __post_init__(self) -> None:
        if min(self.context, *self.contexts, 1) < 1 or min(self.items, self.train_items) < 0 or self.rate <= 0:
            raise InputError("in next_speaker_llm, contexts and rate must be above 0, and numbers of items at least 0")


@dataclass(frozen=True)
class Variant:
    name: str
    context: int
    mixture: tuple[str, ...]  # empty for zero-shot
    rename: bool = True


def _variants(settings: LlmSettings, corpus: str) -> list[Variant]:
    zero_shot = Variant("zero-shot", settings.context, ())
    if not settings.llm or not settings.train_items:
        return [zero_shot] if settings.llm else []
    tuned = Variant("tuned", settings.context, (corpus, *settings.train_also))
    found = [zero_shot, tuned, *(replace(tuned, name=f"tuned, {n} utterances", context=n) for n in settings.contexts)]
    if settings.original_names:
        found.append(replace(tuned, name="tuned, original names", rename=False))
    if settings.each_corpus and settings.train_also:
        found += [replace(tuned, name=f"tuned on {name} alone", mixture=(name,)) for name in tuned.mixture]
    return found


def _jobs(run: "Run", corpus: str) -> list[Job]:
    return run.jobs if corpus == run.recipe.corpus else run.corpus(corpus)


def _inputs(setup: Setup[LlmSettings]) -> object:
    run, settings = setup.run, setup.settings
    if not (settings.llm or settings.guesses):
        return None
    corpora = {name: _jobs(run, name) for name in (run.recipe.corpus, *settings.train_also, *settings.test_also)}
    parts = [(keys(jobs), [job.split for job in jobs], cuts(run, name)) for name, jobs in corpora.items()]
    guesses = settings.guesses and digest_file(Path(settings.guesses).expanduser())
    return [parts, guesses, [job.key(PREDICT.name) for job in run.jobs]]


def _text_items(run: "Run", corpus: str, jobs: Sequence[Job]) -> list[Items]:
    return [own["text"] for job in jobs if job.transcript_key and (own := items_of(job, cuts(run, corpus)))]


def _answers(setup: Setup[LlmSettings], variant: Variant, questions: Sequence[Question]) -> list[list[float]] | None:
    """Each speaker's probability in each question; None if a corpus of the mixture has no training split here."""
    from audio_pipeline.language_model import LanguageModel
    from audio_pipeline.turns.next_speaker.prompts import Prompter

    run, settings = setup.run, setup.settings
    kept = run.checkpoints / f"{digest(variant.name)}.json"
    if (answers := read_json(kept)) is None:
        splits = {name: [job for job in _jobs(run, name) if job.split == "train"] for name in variant.mixture}
        mixture = [_text_items(run, name, jobs) for name, jobs in splits.items()]
        if not all(mixture):
            return None
        model = LanguageModel(setup.models["llm"], run.device, settings.bits)
        prompter = Prompter(model, variant.context, variant.rename)
        if mixture:
            prompter.tune(mixture, settings.train_items, settings.rate, kept.with_suffix(".safetensors"))
        answers = [own.tolist() for own in prompter.ask(questions)]
        run.store.write_json(kept, answers)
    return list(answers)


def _work(setup: Setup[LlmSettings], folder: Path) -> Facts:
    run, settings, main = setup.run, setup.settings, setup.run.recipe.corpus
    tests = {name: _text_items(run, name, held_out(_jobs(run, name))) for name in (main, *settings.test_also)}
    asked = {name: sample(own, settings.items) for name, own in tests.items() if own}
    if main not in asked:
        raise InputError("there is no held-out recording with two speakers to ask about")
    agreement.write_questions(folder / "out" / "next_speaker_questions.csv", asked[main])
    recordings = {items.recording: items for items in tests[main]}
    guesses = agreement.read_guesses(Path(settings.guesses).expanduser(), recordings) if settings.guesses else {}
    everything = [(name, question) for name, own in asked.items() for question in own]
    everything += [("", (recordings[recording], item)) for recording, item in guesses]

    variants, rows, guessed = _variants(settings, main), [], _own_guesses(run, guesses)
    for variant in variants:
        answers = _answers(setup, variant, [question for _, question in everything])
        for (corpus, (items, item)), chances in zip(everything, answers or (), strict=False):
            guess = items.speakers[chances.index(max(chances))]
            if corpus:
                truth = items.speakers[items.truth[item]]
                rows.append((corpus, items.recording, item + 1, variant.name, truth, guess, round(max(chances), 4)))
            else:
                guessed.setdefault(variant.name, {})[items.recording, item] = guess
    columns = ("corpus", "recording", "item", "system", "truth", "prediction", "probability")
    write_table(folder / "out" / "next_speaker_llm.csv", columns, rows)

    scores: dict[str, Any] = dict.fromkeys(tests)
    results = []
    for corpus, questions in asked.items() if variants else ():
        scores[corpus] = found = _baselines(questions)
        for variant in variants:
            right = [row[4] == row[5] for row in rows if row[0] == corpus and row[3] == variant.name]
            found[variant.name] = charts.accuracy(sum(right), len(right)) if right else {"value": None}
        ours = [{"name": f"LLM, {variant.name}", "kind": "ours", **found[variant.name]} for variant in variants]
        results.append(charts.chart(f"Next speaker by prompt, on {corpus}", found, ours, corpus))
    own = {"llm": scores} if variants else {}
    if guesses:
        table = agreement.agreement_table(guesses, guessed)
        write_table(folder / "out" / "agreement.csv", ("threshold", "choices", "share", "annotators", *guessed), table)
        own["people"] = agreement.summary(guesses, recordings, guessed)
    absent = [name for name in dict.fromkeys((*settings.train_also, *settings.test_also)) if not run.corpus(name)]
    notes = [f"the rows that need {name} were not run: it is not in the data folder" for name in absent]
    return {"scores": {"next_speaker": own}, "results": results, "notes": notes}


def _baselines(questions: Sequence[Question]) -> dict[str, Any]:
    known = {name: baselines(items) for name, items in {items.recording: items for items, _ in questions}.items()}
    right = {name: sum(known[items.recording][name][item] for items, item in questions) for name in charts.BASELINES}
    return {"items": len(questions)} | {name: charts.accuracy(float(n), len(questions)) for name, n in right.items()}


def _own_guesses(run: "Run", guesses: agreement.Guesses) -> dict[str, dict[agreement.Key, str]]:
    """What `predict_next_speaker` made of the same items, if it ran."""
    needed = {recording for recording, _ in guesses}
    folders = {
        job.id: job.results[PREDICT.name].folder for job in run.jobs if job.id in needed and job.key(PREDICT.name)
    }
    if not needed or len(folders) < len(needed):
        return {}
    rows = {
        name: [r for r in read_json(folder / PREDICTIONS) if r["task"] == "text"] for name, folder in folders.items()
    }
    return {"text": {(recording, item): rows[recording][item]["prediction"] for recording, item in guesses}}


def _models(settings: LlmSettings, run: "Run") -> Mapping[str, Model]:
    return {"llm": find_model(settings.llm)} if settings.llm else {}


BENCHMARK = Experiment(
    name="next_speaker_llm", version=1, settings=LlmSettings, models=_models, inputs=_inputs, work=_work
)
