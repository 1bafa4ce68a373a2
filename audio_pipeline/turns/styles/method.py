"""The choices that the poster leaves open."""

from dataclasses import dataclass
from typing import Literal

from audio_pipeline.errors import InputError

CURVE = 20  # dimensions up to which identification after scaling is reported


@dataclass(frozen=True)
class Method:
    history: int = 5  # frames of 100 ms
    others: Literal["or", "parity"] = "or"
    dimensions: int = 8  # for identification after scaling
    trait: str = "seniority"  # whose likeness is tested

    def __post_init__(self) -> None:
        if not 1 <= self.history <= 6:
            raise InputError(f"history must be 1 to 6 frames, not {self.history}")
        if not 1 <= self.dimensions <= CURVE:
            raise InputError(f"dimensions must be 1 to {CURVE}, not {self.dimensions}")
