"""From counts per recording to totals, intervals and paired tests. The recording is the unit that is resampled."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.scoring.counts import METRICS, ErrorCounts

Counts = Mapping[str, Mapping[str, ErrorCounts]]  # recording -> metric -> counts

RESAMPLES = 10_000
_CELLS = 2**18  # resamples times recordings that are held at once


def summarize(counts: Counts) -> dict[str, Any]:
    """`{"total": {metric: {"rate", "errors", "length", "interval", ...}}, "recordings": {id: {metric: {...}}}}`.

    `interval` is the 95% percentile bootstrap interval of the rate, and `None` with fewer than two recordings.
    """
    counts = dict(sorted(counts.items()))
    total = {}
    for metric in METRICS:
        if own := [scores[metric] for scores in counts.values() if metric in scores]:
            total[metric] = sum(own, ErrorCounts()).to_json() | {"interval": _interval(_table(own))}
    recordings = {name: {metric: each.to_json() for metric, each in scores.items()} for name, scores in counts.items()}
    return {"total": total, "recordings": recordings}


def compare_counts(first: Counts, second: Counts) -> dict[str, dict[str, Any]]:
    """For each metric that both systems have: their rates, second minus first, its interval, and a two-sided p."""
    results = {}
    for metric in METRICS:
        names = sorted(name for name in first if metric in first[name] and metric in second.get(name, ()))
        table = _table(*[[system[name][metric] for name in names] for system in (first, second)])
        sums = table.sum(axis=0)
        if sums[1] and sums[3]:
            results[metric] = {
                "first": float(sums[0] / sums[1]),
                "second": float(sums[2] / sums[3]),
                "difference": float(_statistic(sums)),
                "interval": _interval(table),
                "p": _permutation_p(table),
                "recordings": len(names),
            }
    return results


def _table(*systems: Sequence[ErrorCounts]) -> NDArray[np.float64]:
    """(recordings, 2 * systems): errors and length."""
    return np.hstack([np.array([(c.errors, c.length) for c in system], float).reshape(-1, 2) for system in systems])


def _statistic(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """One system's rate, or the second's minus the first's; not finite where a length is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = sums[..., 0::2] / sums[..., 1::2]
        return rates[..., 0] if rates.shape[-1] == 1 else rates[..., 1] - rates[..., 0]


def _draws(choices: int, recordings: int) -> Iterator[NDArray[np.int64]]:
    generator, rows = np.random.default_rng(0), max(1, _CELLS // recordings)
    for done in range(0, RESAMPLES, rows):
        yield generator.integers(choices, size=(min(rows, RESAMPLES - done), recordings))


def _interval(table: NDArray[np.float64]) -> list[float] | None:
    if len(table) < 2:
        return None
    sums = [np.stack([column[drawn].sum(axis=1) for column in table.T], -1) for drawn in _draws(len(table), len(table))]
    values = _statistic(np.concatenate(sums))
    values = np.sort(values[np.isfinite(values)])
    return [float(values[round(share * (len(values) - 1))]) for share in (0.025, 0.975)] if len(values) else None


def _permutation_p(table: NDArray[np.float64]) -> float:
    """How often swapping the two systems on some recordings gives as large a difference; exact for a few."""
    size, sums = len(table), table.sum(axis=0)
    exact = 2**size <= RESAMPLES
    swaps = [np.arange(2**size)[:, None] >> np.arange(size) & 1] if exact else _draws(2, size)
    change = table[:, [2, 3, 0, 1]] - table
    values = np.concatenate([_statistic(sums + swapped @ change) for swapped in swaps])
    extreme = int(np.count_nonzero(~(np.abs(values) < np.abs(_statistic(sums)) - 1e-12)))
    return extreme / len(values) if exact else (extreme + 1) / (len(values) + 1)
