"""The paper's tasks on a corpus: our model, the trivial baselines and, given data to learn from, the paper's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.errors import InputError
from audio_pipeline.turns.arrays import Columns, sigmoid
from audio_pipeline.turns.turn_end import paper
from audio_pipeline.turns.turn_end.adaptation import Adapted, adapt
from audio_pipeline.turns.turn_end.dataset import PAPER_TASKS, TASKS, WAITS, Examples, Flags, Floats
from audio_pipeline.turns.turn_end.metrics import best_f_threshold, measures
from audio_pipeline.turns.turn_end.model import TurnEndModel
from audio_pipeline.turns.turn_end.syntax import Syntax
from audio_pipeline.turns.turn_end.voice import VoiceModel

_MIN_EXAMPLES = 10  # examples of each class that a classifier is fitted on


@dataclass(frozen=True)
class Study:
    scores: dict[str, Any]  # by task: our model's measures, and the others' under `models`
    probabilities: list[Floats]  # for each tested conversation, of `take` at every word
    predictions: list[Flags]
    voice: VoiceModel | None  # fitted on all that there was to learn from, if that had prosody


def study(
    model: TurnEndModel,
    test: Sequence[Examples],
    train: Sequence[Examples] = (),
    folds: int = 0,
    dev: Sequence[Examples] = (),
    *,
    adapting: bool = False,
) -> Study:
    """With `folds`, each part of `test` is also learnt from while the others are tested.

    With `dev`, every conversation there and in `test` has `shifts`, to pool with the network's every-word odds.
    Without, `adapting` fits those odds to `train` or, if that is empty, to the other folds of `test`.
    """
    test = [replace(examples, odds=model.odds(examples, TASKS)) for examples in test]
    conversations = [*test, *train]
    owner = np.repeat(np.arange(len(conversations)), [len(examples.order) for examples in conversations])
    take, tested = _joined(examples.labels.take for examples in conversations), owner < len(test)
    asked = {task: _joined(examples.labels.asked(task) for examples in conversations) for task in TASKS}
    splits = list(_splits(len(test), len(conversations), folds))
    has_prosody = bool(splits) and all(examples.prosody for examples in conversations)
    shapes = {
        name: _joined(examples.prosody[name] for examples in conversations)
        for name in conversations[0].prosody
        if has_prosody
    }

    each = [model.odds(examples, TASKS) for examples in (conversations if has_prosody else test)]
    odds = {task: _joined(own[task] for own in each) for task in TASKS}
    plain, words = odds["all_words"], asked["all_words"]
    best = _joined(model.with_voice(examples, own["all_words"]) for examples, own in zip(test, each, strict=False))

    def fit_voice(known: Flags) -> VoiceModel | None:
        if not (has_prosody and _learnable(take[rows := words & known[owner]])):
            return None
        names = [examples.recording for examples, used in zip(conversations, known, strict=True) if used]
        return VoiceModel.fit(plain[rows], _rows(shapes, rows), take[rows], names)

    for known, held in splits:
        if voice := fit_voice(known):
            best[held[owner[tested]]] = voice.revise(plain[held[owner]], _rows(shapes, held[owner]))

    others = _classify(conversations, shapes, asked, splits, owner, take) if splits else {}
    thresholds = {task: _joined(model.thresholds(examples, task) for examples in test) for task in TASKS}
    unpooled = thresholds["all_words"]
    if dev:
        shifts, scored = _joined(examples.shifts for examples in test), words[tested]
        known_odds = _joined(
            model.with_voice(examples, model.odds(examples, ["all_words"])["all_words"]) for examples in dev
        )
        pooled, threshold, alone = _pool(dev, known_odds, np.column_stack([best, shifts]))
        parts = {"dialogue_model": shifts >= alone, "without_dialogue_model": best >= unpooled}
        others["all_words"] = others.get("all_words", {}) | _rows(parts, scored)
        best, thresholds["all_words"] = pooled, np.full(len(pooled), threshold)
    elif adapting and (adapted := _adapted(model, test, train)):
        for task in TASKS:
            decided = (best if task == "all_words" else odds[task][: len(best)]) >= thresholds[task]
            others[task] = others.get(task, {}) | {"unadapted": decided[asked[task][tested]]}
        thresholds["all_words"], start = unpooled.copy(), 0
        for examples in test:
            span = slice(start, start := start + len(examples.order))
            if found := adapted.get(examples.recording):
                best[span] = found.odds
                for task, threshold in found.thresholds.items():
                    thresholds[task][span] = threshold
    scores: dict[str, Any] = {}
    for task in TASKS:
        rows = np.flatnonzero(asked[task] & tested)
        truth = take[rows]
        decisions = {"always_take": np.ones(len(rows), bool), **others.get(task, {})}
        if task == "all_words" and any(examples.prosody for examples in test):
            decisions["without_prosody"] = plain[rows] >= unpooled[rows]
        compared = {name: measures(truth, decided) for name, decided in decisions.items()}
        ours = measures(truth, (best if task == "all_words" else odds[task])[rows] >= thresholds[task][rows])
        if task in WAITS:
            theirs, own = compared["always_take"]["false_alarms"], ours["false_alarms"]
            ours["false_alarm_cut"] = 1 - own / theirs if theirs and own is not None else None
        scores[task] = {"words": len(rows), "takes": int(truth.sum()), **ours, "models": compared}
    ends = np.cumsum([len(examples.order) for examples in test])[:-1]
    voice = fit_voice(np.any([known for known, _ in splits], axis=0)) if has_prosody else None
    return Study(scores, np.split(sigmoid(best), ends), np.split(best >= thresholds["all_words"], ends), voice)


def _adapted(model: TurnEndModel, test: Sequence[Examples], train: Sequence[Examples]) -> dict[str, Adapted]:
    """The network is too sure of the recordings that it has met, so they teach nothing."""
    unmet = [one for one in train if not model.has_met(one.recording)]
    unmet = [replace(one, odds=model.odds(one, TASKS, only_asked=True)) for one in unmet]
    conversations = [*test, *unmet]
    odds = [model.with_voice(one, one.odds["all_words"]) for one in conversations]
    return adapt(conversations, odds, {one.recording for one in (unmet if train else test)})


def _pool(dev: Sequence[Examples], odds: Floats, asked: Floats) -> tuple[Floats, float, float]:
    """Weigh the network's `odds` on `dev` against its shifts. Gives the pooled odds of `asked`, which has a column of
    each; their threshold; and that of the shifts alone."""
    from sklearn.linear_model import LogisticRegression

    rows = _joined(examples.labels.scored for examples in dev)
    known = np.column_stack([odds, _joined(examples.shifts for examples in dev)])[rows]
    take = _joined(examples.labels.take for examples in dev)[rows]
    if not _learnable(take):
        raise InputError("the dev split has too few turn ends to weigh the dialogue model on")
    pooled = LogisticRegression().fit(known, take).decision_function
    return pooled(asked), best_f_threshold(pooled(known), take), best_f_threshold(known[:, 1], take)


def _splits(tested: int, total: int, folds: int) -> Iterator[tuple[Flags, Flags]]:
    """Which conversations are learnt from, and which are then tested."""
    place, parts = np.arange(total), max(min(folds, tested), 1)
    for part in range(parts):
        held = (place < tested) & (place % parts == part)
        if not held.all():
            yield ~held, held


def _classify(
    conversations: Sequence[Examples],
    shapes: Columns,
    asked: dict[str, Flags],
    splits: Sequence[tuple[Flags, Flags]],
    owner: NDArray[np.int64],
    take: Flags,
) -> dict[str, dict[str, Flags]]:
    """The paper's classifiers' decisions on each task that has enough examples in every split."""
    syntax, tested = Syntax(conversations), np.any([held for _, held in splits], axis=0)[owner]
    acoustic = {
        **shapes,
        paper.WORD_LENGTH: _joined(examples.words.end - examples.words.start for examples in conversations),
    }
    tasks = [task for task in PAPER_TASKS if all(_learnable(take[asked[task] & known[owner]]) for known, _ in splits)]
    found: dict[str, dict[str, Flags]] = {task: {} for task in tasks}
    for known, held in splits:
        columns = syntax.columns(known) | acoustic
        for task in tasks:
            train, test = (np.flatnonzero(asked[task] & part[owner]) for part in (known, held))
            for name, decided in paper.classify(columns, take, train, test) if len(test) else ():
                found[task].setdefault(name, np.zeros(len(take), bool))[test] = decided
    return {task: _rows(decisions, asked[task] & tested) for task, decisions in found.items()}


def _learnable(take: Flags) -> bool:
    return bool(min(take.sum(), (~take).sum()) >= _MIN_EXAMPLES)


def _joined(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(list(parts))


def _rows(columns: Columns, rows: Flags) -> dict[str, NDArray[Any]]:
    return {name: column[rows] for name, column in columns.items()}
