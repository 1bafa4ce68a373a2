"""The paper's measures, and where to cut a score into `take` and `wait`."""

import numpy as np

from audio_pipeline.turns.turn_end.dataset import WAITS, Flags, Floats

Measures = dict[str, float | None]  # None where one is undefined

_FALSE_ALARM_SHARE = 0.5  # of the baseline's
_F_LOSS = 0.05  # the most by which F may fall below the baseline's for that


def measures(truth: Flags, prediction: Flags) -> Measures:
    """`take` is the positive class.

    >>> found = measures(np.array([True, True, False, False]), np.array([True, False, False, False]))
    >>> found["f_wait"], found["false_alarms"], found["kappa"], found["tte"]
    (0.8, 0.0, 0.5, 1.0)
    """
    tn, fp, fn, tp = np.bincount(2 * truth + prediction, minlength=4).tolist()
    ratios = {
        "f_take": (2 * tp, 2 * tp + fp + fn),
        "f_wait": (2 * tn, 2 * tn + fp + fn),
        "accuracy": (tp + tn, len(truth)),
        "false_alarms": (fp, tp + fp),
        "kappa": (2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
        "tte": (2 * fp + fn, tp),
    }
    return {name: part / whole if whole else None for name, (part, whole) in ratios.items()}


def task_threshold(task: str, scores: Floats, truth: Flags, *, ctc: bool) -> float:
    """A task that waits is there to cut false alarms, but on a CTC aligner's times the odds are too unsure for that."""
    return (cautious_threshold if task in WAITS and not ctc else best_f_threshold)(scores, truth)


def best_f_threshold(scores: Floats, truth: Flags) -> float:
    """Scores from this one up give the highest F for `take`."""
    cuts, f, _ = _curve(scores, truth)
    return float(cuts[f.argmax()])


def cautious_threshold(scores: Floats, truth: Flags) -> float:
    """Against calling everything `take`: the best F with half its false alarms, or the fewest with a similar F."""
    cuts, f, false_alarms = _curve(scores, truth)
    similar = f >= f[-1] - _F_LOSS
    enough = max(_FALSE_ALARM_SHARE * false_alarms[-1], false_alarms[similar].min())
    return float(cuts[(f * (similar & (false_alarms <= enough))).argmax()])


def _curve(scores: Floats, truth: Flags) -> tuple[Floats, Floats, Floats]:
    """Each distinct score, falling, with the F and the false-alarm rate of taking from there up."""
    negated, at = np.unique(-scores, return_inverse=True)
    hits, taken = np.cumsum(np.bincount(at, truth)), np.cumsum(np.bincount(at))
    return -negated, 2 * hits / (taken + hits[-1]), 1 - hits / taken
