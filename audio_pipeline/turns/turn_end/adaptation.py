"""Adapting the every-word odds to a user's conversations, which need no labels: each says where its turns ended.

A logistic regression on the timing features and prosody corrects the network's log odds. Each word, and then each
pair of words, gets an offset of its own, and the threshold is set anew. The other tasks keep their odds, and get new
thresholds: a pause ends a turn far more often in some kinds of talk than in others.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.turns.arrays import matrix, sigmoid
from audio_pipeline.turns.folds import fold_of
from audio_pipeline.turns.turn_end.dataset import TASKS, Examples, Flags, Floats, Indices
from audio_pipeline.turns.turn_end.inputs import encode
from audio_pipeline.turns.turn_end.metrics import best_f_threshold, task_threshold
from audio_pipeline.turns.turn_end.timing import ctc_aligned

FEWEST_TAKES = 200  # to learn from
_FEWEST_IN_TASK = 50  # turn ends, for a task to get a threshold of its own
_MOST_WORDS = 100_000  # to learn from, which bounds the time
_UNLIKELY = -5.0  # log odds below which a word has next to nothing to teach the regression
_RIDGE, _WORD_RIDGE, _NEWTON_STEPS = 100.0, 3.0, 3
_INTERCEPT = 3.0  # its input is large, so that the ridge holds it back less
_USUAL = -3.0  # log odds
_SAMPLED, _LEAST_SPREAD = 5, 0.3  # one word in so many gives the features' means and spreads


@dataclass(frozen=True)
class Adapted:
    odds: Floats
    thresholds: dict[str, float]  # by task


def adapt(conversations: Sequence[Examples], odds: Sequence[Floats], teachers: Collection[str]) -> dict[str, Adapted]:
    """By recording, for each one that has enough to learn from among the `teachers` outside its fold.

    `odds` are the model's at every word. The conversations have the network's `odds` too.
    """
    folds, sizes = fold_of(one.recording for one in conversations), [len(one.order) for one in conversations]
    fold = np.repeat([folds[one.recording] for one in conversations], sizes)
    take = np.concatenate([one.labels.take for one in conversations])
    teaches = np.concatenate([one.labels.scored & (one.recording in teachers) for one in conversations])
    enough = [own for own in set(folds.values()) if (take & teaches & (fold != own)).sum() >= FEWEST_TAKES]
    if not enough:
        return {}
    shapes = list(conversations[0].prosody) if all(one.prosody for one in conversations) else []
    features, before = np.concatenate([_features(one, shapes) for one in conversations]), np.concatenate(odds)
    words, found = list(_numbered(conversations)), {}
    ctc = np.concatenate([ctc_aligned(one.words) for one in conversations])
    others = {task: _asked_odds(conversations, task) for task in TASKS if task != "all_words"}
    for own in enough:
        known, held = np.flatnonzero(teaches & (fold != own)), np.flatnonzero(fold == own)
        rows = np.append(known[:: -(-len(known) // _MOST_WORDS)], held)
        learnt = len(rows) - len(held)
        regressed = _regressed(before[rows], features[rows], take[rows[:learnt]])
        after = _with_words(regressed, [numbers[rows] for numbers in words], take[rows[:learnt]])
        thresholds, start = {"all_words": best_f_threshold(after[:learnt], take[rows[:learnt]])}, learnt
        for task, its in others.items():
            asked = rows[:learnt][~np.isnan(its[rows[:learnt]])]
            if take[asked].sum() >= _FEWEST_IN_TASK:
                thresholds[task] = task_threshold(task, its[asked], take[asked], ctc=ctc[asked].mean() > 0.5)
        for one, size in zip(conversations, sizes, strict=True):
            if folds[one.recording] == own:
                found[one.recording] = Adapted(after[start : (start := start + size)], thresholds)
    return found


def _asked_odds(conversations: Sequence[Examples], task: str) -> Floats:
    """NaN at the words that the task does not ask about."""
    return np.concatenate([np.where(one.labels.asked(task), one.odds[task], np.nan) for one in conversations])


def _features(examples: Examples, shapes: Sequence[str]) -> NDArray[np.float32]:
    """(words, features): the odds that a sentence ends, the prosodic `shapes`, and the timing."""
    columns = matrix({**examples.prosody, **examples.odds}, ["boundaries", *shapes])
    return np.hstack([columns, encode(examples.words, {}).timing])


def _numbered(conversations: Sequence[Examples]) -> Iterator[Indices]:
    """A number for each word, and one for it together with its speaker's word before."""
    numbers: dict[str, int] = {}
    own = [np.array([numbers.setdefault(token, len(numbers)) for token in one.words.tokens]) for one in conversations]
    earlier = [np.append(words, -1)[one.words.before()] for one, words in zip(conversations, own, strict=True)]
    yield (words := np.concatenate(own))
    yield np.unique(np.concatenate(earlier) * len(numbers) + words, return_inverse=True)[1]


def _regressed(odds: Floats, features: NDArray[np.float32], take: Flags) -> Floats:
    """Every row's odds, corrected by what the first rows teach: those that `take` has labels for."""
    sample = np.ma.masked_invalid(features[: len(take) : _SAMPLED])
    standard = features - sample.mean(0).filled(np.nan).astype(np.float32)
    standard /= (sample.std(0).filled(0) + _LEAST_SPREAD).astype(np.float32)
    standard[np.isnan(standard)] = 0
    inputs = np.hstack(
        [np.full((len(odds), 1), _INTERCEPT), odds[:, None] - _USUAL, standard.clip(-5, 5)], dtype=np.float32
    )
    rows = np.flatnonzero(odds[: len(take)] > _UNLIKELY)
    known, weights = inputs[rows], np.zeros(inputs.shape[1], np.float32)
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(odds[rows] + known @ weights).astype(np.float32)
        roots = known * np.sqrt(chances * (1 - chances))[:, None]
        slope = (take[rows] - chances) @ known - _RIDGE * weights
        weights += np.linalg.solve(roots.T @ roots + _RIDGE * np.eye(len(weights)), slope)
    return odds + inputs @ weights


def _with_words(odds: Floats, words: Sequence[Indices], take: Flags) -> Floats:
    """The same with an offset for each word. A taught row's leaves out its own label, to be like the other rows'."""
    fitted, fair = odds[: len(take)], odds
    for numbers in words:
        chances, untaught = sigmoid(fitted), np.zeros(len(odds) - len(take))
        slope, curvature = np.append(take - chances, untaught), np.append(chances * (1 - chances), untaught)
        slopes, curvatures = (
            np.bincount(numbers, slope)[numbers],
            np.bincount(numbers, curvature)[numbers] + _WORD_RIDGE,
        )
        fitted = fitted + (slopes / curvatures)[: len(take)]
        fair = fair + (slopes - slope) / (curvatures - curvature)
    return fair
