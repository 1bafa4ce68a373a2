"""What a tuned dialogue model says about itself. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from audio_pipeline.errors import ModelError
from audio_pipeline.files import write_text
from audio_pipeline.hub import Model, find_model, local_model
from audio_pipeline.turns.dialogue import SHIPPED

FORMAT = 1
NAME = "dialogue.json"


@dataclass(frozen=True)
class Card:
    base: str  # the pretrained model that it adapts
    speaker_embeddings: bool
    tokens: int  # read in training
    recordings: tuple[str, ...]  # trained on, and so never to be scored
    language: str | None = None

    @classmethod
    def read(cls, folder: Path) -> "Card":
        try:
            kept = json.loads((folder / NAME).read_bytes())
            if kept.pop("format") > FORMAT:
                raise ModelError(f"{folder} was written by a later release of audio-pipeline")
            return cls(**kept | {"recordings": tuple(kept["recordings"])})
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{folder} is not a dialogue model: {NAME} cannot be read ({error})") from error

    def write(self, folder: Path) -> None:
        write_text(folder / NAME, json.dumps({"format": FORMAT, **asdict(self)}) + "\n")


def find_tuned_model(name: str) -> tuple[Model, Model]:
    """The pretrained model and the folder that tunes it, from `shipped` or that folder's path."""
    folder, label = (SHIPPED, "dialogue model") if name == "shipped" else (Path(name).expanduser(), name)
    return find_model(Card.read(folder).base), local_model(label, folder)
