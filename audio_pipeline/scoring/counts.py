"""Errors and what they are out of. Counts add up across recordings; rates do not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

METRICS = ("cder", "wder", "wer", "cer", "cpwer", "cpcer", "der")
# In the order shown: a speaker's error rate ignores missing words, so it stands beside the rate that counts them.
TITLES = {"cder": "CDER", "cer": "CER", "wder": "WDER", "wer": "WER", "cpwer": "cpWER", "cpcer": "cpCER", "der": "DER"}


def _sum(first: float, second: float) -> float:
    return round(first + second, 6)  # seconds are kept to the microsecond, so the order of adding does not matter


@dataclass(frozen=True)
class ErrorCounts:
    """Words, characters or seconds. `parts` divides the errors by kind.

    >>> (ErrorCounts(1, 10) + ErrorCounts(4, 10)).rate
    0.25
    """

    errors: float = 0
    length: float = 0
    parts: Mapping[str, float] = field(default_factory=dict)

    @property
    def rate(self) -> float | None:
        """`None` where there was nothing to get right."""
        return self.errors / self.length if self.length else None

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        kinds = {**self.parts, **other.parts}
        parts = {kind: _sum(self.parts.get(kind, 0), other.parts.get(kind, 0)) for kind in kinds}
        return ErrorCounts(_sum(self.errors, other.errors), _sum(self.length, other.length), parts)

    def to_json(self) -> dict[str, Any]:
        return {"rate": self.rate, "errors": self.errors, "length": self.length, **self.parts}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        parts = {kind: count for kind, count in stored.items() if kind not in ("rate", "errors", "length", "interval")}
        return cls(stored["errors"], stored["length"], parts)
