"""Named sets of prosodic measurements, read from features/ or from a user's own TOML file."""

from dataclasses import dataclass
from pathlib import Path

from audio_pipeline.errors import InputError, suggestion
from audio_pipeline.features.shape import FEATURES
from audio_pipeline.files import read_shipped_toml
from audio_pipeline.settings import parse


@dataclass(frozen=True)
class FeatureSet:
    step: float = 0.01  # seconds
    floor: float = 60.0  # Hz
    ceiling: float = 600.0
    fit_range: bool = True  # narrow floor and ceiling to each speaker's voice
    statistics: tuple[str, ...] = FEATURES  # per word

    def __post_init__(self) -> None:
        if not 0.001 <= self.step <= 0.1 or abs(self.step * 1000 - round(self.step * 1000)) > 1e-9:
            raise InputError(f"step must be whole milliseconds from 0.001 to 0.1 s, not {self.step}")
        if not 30 <= self.floor < self.ceiling <= 2000:
            raise InputError(f"the pitch range must rise within 30 to 2000 Hz, not {self.floor} to {self.ceiling}")
        for name in self.statistics:
            if name not in FEATURES:
                raise InputError(f"unknown statistic {name}{suggestion(name, FEATURES)}")


def load_feature_set(name: str | Path = "default") -> FeatureSet:
    return parse(FeatureSet, read_shipped_toml("features", name)[1])
