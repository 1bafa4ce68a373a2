"""Accuracies with their intervals, beside the paper's, in the shape that the index page draws."""

from collections.abc import Mapping, Sequence
from typing import Any

_Z = 1.96
_TITLES = {
    "text": "Next speaker, from text",
    "timing": "Next speaker, with timing",
    "causal": "Who takes the floor, from what has been heard",
}
BASELINES = {
    "never": "Same speaker again (never)",
    "usually": "Anyone, at random (usually)",
    "always": "Anyone else, at random (always)",
    "previous": "The speaker before",
    "most_talkative": "Whoever has spoken most",
}
_OURS = {"dialogue_model": "Dialogue model", "ranker": "Ranker", "pooled": "Ranker and dialogue model"}
_PAPERS = ("Llama 3.3 70B, zero-shot", "Llama 3.2 3B, tuned", "Llama 3.1 8B, tuned")
_PAPER = {"ami": (0.3581, 0.4591, 0.4785), "dipco": (0.3298, 0.3691, 0.3848), "multilight": (0.5206, 0.5940, 0.5985)}


def accuracy(right: float, items: int) -> dict[str, float]:
    """The share right and Wilson's 95% interval, which takes the items to be independent.

    >>> accuracy(81, 263)
    {'value': 0.30798, 'low': 0.25529, 'high': 0.36621}
    """
    middle = (right + _Z**2 / 2) / (items + _Z**2)
    reach = _Z * (max(right * (items - right), 0) / items + _Z**2 / 4) ** 0.5 / (items + _Z**2)
    return {"value": round(right / items, 5), "low": round(middle - reach, 5), "high": round(middle + reach, 5)}


def task_chart(task: str, found: Mapping[str, Any], corpus: str) -> dict[str, Any]:
    """`found` has `items`, and each system's `accuracy`."""
    rows = [{"name": label, "kind": "ours", **found[name]} for name, label in _OURS.items() if name in found]
    return chart(_TITLES[task], found, rows, corpus if task == "text" else "")


def chart(title: str, found: Mapping[str, Any], ours: Sequence[Mapping[str, Any]], corpus: str) -> dict[str, Any]:
    """The baselines among `found`, the paper's figures for `corpus`, and our rows."""
    rows = [{"name": label, "kind": "baseline", **found[name]} for name, label in BASELINES.items() if name in found]
    papers = zip(_PAPERS, _PAPER.get(corpus, ()), strict=False)
    rows += [{"name": name, "kind": "paper", "value": value} for name, value in papers]
    note = f"{found['items']:,} held-out items, with 95% intervals"
    return {"title": title, "measure": "accuracy", "note": note, "percent": True, "rows": [*rows, *ours]}
