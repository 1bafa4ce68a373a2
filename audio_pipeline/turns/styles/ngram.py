"""The paper's method (an n-gram per side, Jensen-Shannon distances, nearest neighbours, scaling), and smoothing."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int32]  # (sides, contexts, 2), from `Chronogram.ngram_counts`
Floats = NDArray[np.float64]
Names = NDArray[np.str_]

_BACK_OFF = 2.0  # frames' worth of the next shorter context's estimate
_MANY = 500  # sides
_ADAPT = 100.0  # frames' worth of everybody's estimate in a person's


def distances(counts: Counts) -> Floats:
    """(sides, sides), from 0 to 1: the root of the Jensen-Shannon divergence in bits between two unsmoothed models.

    Each context counts by its mean frequency in the two sides. A side that never met a context has even odds there.
    """
    counts = counts[:, counts.any(axis=(0, 2))]
    seen = counts.sum(axis=2)
    frequency = (seen / np.maximum(seen.sum(axis=1, keepdims=True), 1)).astype(np.float32)
    speaks = np.where(seen > 0, counts[..., 1] / np.maximum(seen, 1), 0.5).astype(np.float32)
    # The weight is a sum of one term from each side, so each row needs only the contexts that its own side has met.
    half = np.zeros((len(counts), len(counts)), np.float32)
    for weights, odds in zip(frequency.T, speaks.T, strict=True):
        values, kind = np.unique(odds, return_inverse=True)  # few, in all but the commonest contexts
        entropy = _entropy(values)
        apart = (_entropy((values[:, None] + values) / 2) - (entropy[:, None] + entropy) / 2).take(kind, axis=1)
        for side in np.flatnonzero(weights).tolist():
            half[side] += weights[side] * apart[kind[side]]
    return np.asarray(np.sqrt(np.maximum(half + half.T, 0) / 2), np.float64)


def _entropy(share: NDArray[np.float32]) -> NDArray[np.float32]:
    tiny = np.float32(1e-30)
    bits: NDArray[np.float32] = -share * np.log2(share + tiny) - (1 - share) * np.log2(1 - share + tiny)
    return bits


def scale(matrix: Floats, dimensions: int) -> Floats:
    """Classical multidimensional scaling: (sides, dimensions). The first k columns are the solution in k."""
    squared = matrix**2
    products = (squared.mean(axis=0) + squared.mean(axis=1)[:, None] - squared - squared.mean()) / 2
    if len(matrix) > _MANY:  # finding every axis would take the cube of their number
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).random(len(matrix))
        values, vectors = eigsh(products + np.eye(len(matrix)), dimensions, which="LA", v0=start)  # never all zero
        values -= 1
    else:
        values, vectors = np.linalg.eigh(products)
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :dimensions]
    # An axis has no direction of its own, so give it one that does not depend on the linear algebra library.
    points = points * np.where((points**3).sum(axis=0) < 0, -1, 1)
    return np.pad(points, ((0, 0), (0, dimensions - points.shape[1])))


def nearest(matrix: Floats, labels: Names, groups: NDArray[np.generic]) -> Names:
    """The label of each side's nearest labelled side outside its own group; empty if there is none."""
    barred = (groups[:, None] == groups) | (labels == "")
    return np.where(barred.all(axis=1), "", labels[np.where(barred, np.inf, matrix).argmin(axis=1)])


def nearest_after_scaling(points: Floats, people: Names, meeting: NDArray[np.int64]) -> Iterator[Names]:
    """`nearest` in the first 1, 2, ... dimensions."""
    barred = (meeting[:, None] == meeting) | (people == "")
    squared, alone = np.where(barred, np.inf, 0.0), barred.all(axis=1)
    for axis in points.T:
        for row, place in zip(squared, axis, strict=True):
            row += (axis - place) ** 2
        yield np.where(alone, "", people[squared.argmin(axis=1)])


def smoothed(counts: NDArray[np.integer]) -> Floats:
    """The probability of speech in each context, from (contexts, 2) counts, backing off to ever shorter histories."""
    shorter = np.tile(smoothed(counts.reshape(4, -1, 2).sum(axis=0)), 4) if len(counts) > 1 else 0.5
    probability: Floats = (counts[:, 1] + _BACK_OFF * shorter) / (counts.sum(axis=1) + _BACK_OFF)
    return np.clip(probability, 1e-9, 1 - 1e-9)


def held_out_entropy(counts: Counts, people: Names, meeting: NDArray[np.int64]) -> dict[str, float]:
    """Bits per frame on each conversation in turn, with models made from the other conversations.

    `own_last_frame` is the baseline, `everybody` one model for all sides, and `person` that model adapted to the
    same person's other sides.
    """
    total, bits = counts.sum(axis=0), dict.fromkeys(("own_last_frame", "everybody", "person"), 0.0)
    named, who = people != "", np.unique(people, return_inverse=True)[1]
    for held in np.unique(meeting):
        inside = meeting == held
        rest = total - counts[inside].sum(axis=0)
        everybody, plain = smoothed(rest), rest.reshape(-1, 2, 2).sum(axis=0) + 0.5
        last_frame = np.tile(plain[:, 1] / plain.sum(axis=1), len(rest) // 2)
        for side in np.flatnonzero(inside):
            own = counts[~inside & (who == who[side]) & named].sum(axis=0)
            person = (own[:, 1] + _ADAPT * everybody) / (own.sum(axis=1) + _ADAPT)
            for name, speaks in zip(bits, (last_frame, everybody, person), strict=True):
                bits[name] -= float(counts[side, :, 1] @ np.log2(speaks) + counts[side, :, 0] @ np.log2(1 - speaks))
    return {name: value / max(float(total.sum()), 1) for name, value in bits.items()}
