"""What a trained corrector says about itself. Reading it needs no torch."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from audio_pipeline.errors import ModelError
from audio_pipeline.files import write_text
from audio_pipeline.values import Transcript, Word
from audio_pipeline.writing import UNSPACED

FORMAT = 1
ENGLISH = "english"  # stands for the shipped model, wherever one can be named
SHIPPED_BERT_LSTM = Path(__file__).with_name("english.safetensors")
SHIPPED_ADAPTER = Path(__file__).with_name("english-llm")
ADAPTER_CARD = "corrector.json"

After = Literal["bert-lstm", "first-pass"]

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W\d_{UNSPACED}]+")


def _tokens(words: Iterable[Word]) -> Counter[str]:
    return Counter(_TOKEN.findall(" ".join(word.text for word in words).casefold()))


@dataclass(frozen=True)
class Language:
    """The language of a model's training data. Its commonest words identify it where a transcript names none."""

    code: str
    common: str  # separated by spaces; they make up two thirds of the training text

    @classmethod
    def of(cls, code: str, words: Iterable[Word]) -> "Language":
        counts, common = _tokens(words), []
        left = counts.total() * 2 / 3
        for token, count in counts.most_common():
            common.append(token)
            if (left := left - count) <= 0:
                break
        return cls(code, " ".join(common))

    def is_that_of(self, transcript: Transcript) -> bool:
        if transcript.language:
            return transcript.language == self.code
        counts = _tokens(transcript.words)
        return sum(counts[token] for token in self.common.split()) > 0.3 * counts.total()


@dataclass(frozen=True)
class Card:
    """Of a BERT-LSTM; it lies in the header of the weights' file."""

    language: Language
    bert: str  # a hub name or a path
    bert_layers: int
    width: int
    window: int  # in sentences
    window_words: int  # as many words as that many sentences of the training data have
    speaker_model: str | None = None  # whose embeddings it takes; None if it takes none

    @classmethod
    def read(cls, path: Path) -> "Card":
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(path, "numpy") as file:
                return cls(**_fields((file.metadata() or {})["corrector"], path))
        except (OSError, SafetensorError, KeyError) as error:
            cause = "is not a BERT-LSTM corrector" if path.exists() else "does not exist"
            raise ModelError(f"{path} {cause}: give the .safetensors file that training wrote") from error

    @property
    def metadata(self) -> dict[str, str]:
        return {"corrector": json.dumps({"format": FORMAT, **asdict(self)})}


@dataclass(frozen=True)
class AdapterCard:
    """Of a LoRA adapter; it lies in the adapter's folder."""

    language: Language
    llm: str  # the base model's hub name or path
    context: int  # words shown on either side of those in question
    # By what it is run after: the weights of the LLM's log-probability, of the BERT-LSTM's, and of changing nothing.
    weights: dict[After, tuple[float, float, float]]

    @classmethod
    def read(cls, folder: Path) -> "AdapterCard":
        try:
            return cls(**_fields((folder / ADAPTER_CARD).read_text(encoding="utf-8"), folder))
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{folder / ADAPTER_CARD} is not one that training wrote") from error

    def write(self, folder: Path) -> None:
        write_text(folder / ADAPTER_CARD, json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n")


def _fields(text: str, source: Path) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(text)
    if fields.pop("format") > FORMAT:
        raise ModelError(f"{source} was trained by a later release of audio-pipeline: upgrade to use it")
    return fields | {"language": Language(**fields["language"])}
