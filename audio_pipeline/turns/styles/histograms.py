"""Our own model of a style: histograms of how long a person speaks and waits, and of where they come in.

Every setting here was chosen on ICSI's Bed and Bro meetings.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.features.chronogram import Chronogram
from audio_pipeline.transcript import merge_spans
from audio_pipeline.turns.styles.ngram import Floats, Names
from audio_pipeline.turns.styles.sides import Conversation, Sides

_OFFSETS = (-3, -1, -0.4, -0.15, 0, 0.15, 0.4, 1)  # seconds from the edge of the others' speech
_BRIEF = 0.8  # seconds; shorter talkspurts are mostly backchannels
_SESSION = 0.5  # variation from meeting to meeting, in units of the median side's sampling variance
_BETWEEN = 0.5  # of the observed variance between people, much of which is noise
_SHRINKAGE = 0.6  # of the correlations between bins
_FOLDS = 200  # up to so many meetings are left out one at a time; more share a fit, which is the slow part
_SHORTLIST = 200  # people who are scored in full for each side
_LIKELIHOOD_WEIGHT = 0.4  # the histograms count the same events several times over


def identify(sides: Sides, people: Names) -> tuple[Names, Names]:
    """Who is each side, given the other meetings? First side by side, then with nobody twice in one meeting."""
    from scipy.optimize import linear_sum_assignment

    values, variance = _profiles(sides)
    alone, together = np.full((2, len(people)), "", people.dtype)
    names, person = np.unique(people, return_inverse=True)
    named, folds = people != "", sides.meeting % _FOLDS
    for fold in np.unique(folds[named]):
        asked, known = np.flatnonzero((folds == fold) & named), (folds != fold) & named
        if known.any():
            met, who = np.unique(person[known], return_inverse=True)
            noise = variance + _SESSION * np.median(variance[known], axis=0)
            scores = _scores(values[known], noise[known], who, values[asked], noise[asked])
            alone[asked] = names[met[scores.argmax(axis=1)]]
            for meeting in np.unique(sides.meeting[asked]):
                inside = sides.meeting[asked] == meeting
                rows, columns = linear_sum_assignment(scores[inside], maximize=True)
                together[asked[inside][rows]] = names[met[columns]]
    return alone, together


def _scores(known: Floats, noise: Floats, who: NDArray[np.intp], asked: Floats, asked_noise: Floats) -> Floats:
    """(asked, people) log posteriors. A side is its person's mean plus noise that is larger the less it speaks."""
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(who)), (who, np.arange(len(who)))))  # (people, sides)
    sizes = np.bincount(who)
    overall = np.average(known, axis=0, weights=1 / noise)
    means = (members @ (known / noise) / (members @ (1 / noise)))[who]
    unit = ((known - means) ** 2 / noise).sum(axis=0) / max(len(who) - len(sizes), 1) + 1e-4
    weight = 1 / (noise * unit)
    between = _BETWEEN * np.average((means - overall) ** 2, axis=0, weights=weight) + 1e-7
    mean_variance = 1 / (1 / between + members @ weight)  # of each person's mean
    means = mean_variance * (overall / between + members @ (weight * known))
    residuals = (known - means[who]) * np.sqrt(weight)
    residuals /= np.linalg.norm(residuals, axis=0) + 1e-12
    precision = np.linalg.inv((1 - _SHRINKAGE) * residuals.T @ residuals + _SHRINKAGE * np.eye(len(overall)))
    precision, means, mean_variance = (one.astype(np.float32) for one in (precision, means, mean_variance))
    asked, asked_noise = asked.astype(np.float32), (asked_noise * unit).astype(np.float32)
    scores = np.full((len(asked), len(sizes)), -1e9)
    likeliest = _shortlists(asked, means, asked_noise.mean(axis=0) + mean_variance, sizes)
    for row, side, own, people in zip(scores, asked, asked_noise, likeliest, strict=True):
        variance = own + mean_variance[people]  # (people, bins)
        z = (side - means[people]) / np.sqrt(variance)
        misfit = ((z @ precision) * z + np.log(variance)).sum(axis=1)
        row[people] = np.log(sizes[people]) - _LIKELIHOOD_WEIGHT / 2 * misfit
    return scores


def _shortlists(
    asked: NDArray[np.floating], means: NDArray[np.floating], variance: NDArray[np.floating], sizes: NDArray[np.intp]
) -> NDArray[np.intp]:
    """For each side, the people who are likeliest if the bins are taken to be independent, which is far quicker."""
    misfit = asked**2 @ (1 / variance).T - 2 * asked @ (means / variance).T
    misfit += (means**2 / variance + np.log(variance)).sum(axis=1)
    return np.argsort(_LIKELIHOOD_WEIGHT / 2 * misfit - np.log(sizes), axis=1)[:, :_SHORTLIST]


def _profiles(sides: Sides) -> tuple[Floats, Floats]:
    """(sides, bins): the root of each bin's share, whose sampling variance depends only on the count; and that."""
    histograms = [
        side for pair in zip(sides.conversations, sides.chronograms, strict=True) for side in _histograms(*pair)
    ]
    values, variances = [], []
    for block in map(np.array, zip(*histograms, strict=True)):
        total = block.sum(axis=1, keepdims=True) + 1
        roots = np.sqrt((block + 1 / block.shape[1]) / total)
        values.append(roots[:, :1] if block.shape[1] == 2 else roots)  # one of two shares says it all
        variances.append(np.broadcast_to(1 / total, values[-1].shape))
    return np.hstack(values), np.hstack(variances)


def _histograms(conversation: Conversation, chronogram: Chronogram) -> Iterator[list[NDArray[np.number]]]:
    spans = np.array([(segment.start, segment.end) for segment in conversation.activity])
    speakers = np.array([segment.speaker for segment in conversation.activity])
    for name, active, steps in zip(chronogram.speakers, chronogram.active, chronogram.ngram_counts(1), strict=True):
        own = spans[speakers == name]
        theirs = np.array([(-np.inf, -1e9), *merge_spans(spans[speakers != name].tolist(), 0.2), (1e9, np.inf)])
        runs, gaps = _lengths(_joined(own, 0.005))
        spurts = _joined(own, 0.3)
        lengths, silences = _lengths(spurts)
        before, after = np.append(np.inf, silences), np.append(silences, np.inf)
        opens, closes, brief = before > 1.5, after > 1.5, lengths < _BRIEF
        onset = spurts[:, 0] - theirs[np.searchsorted(theirs[:, 0], spurts[:, 0]) - 1, 1]
        reply = theirs[np.searchsorted(theirs[:, 1], spurts[:, 1]), 0] - spurts[:, 1]
        pairs = 4 * np.digitize(runs[:-1], (0.4, 1, 2)) + np.digitize(gaps, (0.1, 0.3, 0.7))
        yield [
            _histogram(runs, 0.08, 6, 12),
            _histogram(gaps[gaps < 2], 0.02, 2, 14),
            _histogram(gaps[gaps >= 2], 2, 200, 6),
            np.bincount(pairs[gaps < 2], minlength=16),
            _histogram(lengths, 0.1, 12, 12),
            _histogram(lengths[opens & closes], 0.1, 2, 10),
            _histogram(lengths[opens & ~closes], 0.1, 6, 6),
            _histogram(lengths[closes & ~opens], 0.1, 6, 6),
            _histogram(_lengths(_joined(own, 1.5))[0], 0.3, 60, 8),
            *(
                np.bincount(np.digitize(offsets, _OFFSETS), minlength=len(_OFFSETS) + 1)
                for offsets in (onset[(before > 1) & brief], onset[(before > 1) & ~brief], reply[(after > 1) & ~brief])
            ),
            # Starting from silence and stopping from speech, while the others are silent and while they talk.
            *(steps[0, ::-1], steps[1], steps[2, ::-1], steps[3]),
            np.array([active.sum(), (~active).sum()]) / 30,  # about one independent look every 3 s
        ]


def _joined(spans: Floats, gap: float) -> Floats:
    return np.array(merge_spans(spans.tolist(), gap))


def _lengths(spans: Floats) -> tuple[Floats, Floats]:
    """Of the spans, and of the silences between them."""
    return spans[:, 1] - spans[:, 0], spans[1:, 0] - spans[:-1, 1]


def _histogram(seconds: Floats, low: float, high: float, bins: int) -> Floats:
    """On a logarithmic scale, each value shared between its two nearest bins."""
    place = np.interp(np.log(seconds), np.log([low, high]), [0, bins - 1 - 1e-9])
    left = place.astype(int)
    return np.asarray(np.bincount(left, 1 - (place - left), bins) + np.bincount(left + 1, place - left, bins), float)
