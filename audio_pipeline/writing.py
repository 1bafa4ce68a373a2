"""How talk is written down: spaces, punctuation, and the names of languages."""

import re
from collections.abc import Iterable

# Scripts written without spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and their punctuation.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff"
)
_SPACE_BESIDE_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")

STOPS = tuple(".?!。？！…؟।")
QUESTION_MARKS = tuple("?？؟")
COMMAS = tuple(",、，،")
CLOSERS = "\"'”’»)]」』"  # may follow a sentence's stop
_TITLES = frozenset({"Mr.", "Mrs.", "Ms.", "Dr.", "Prof."})


def join_words(texts: Iterable[str]) -> str:
    """Join tokens as their script is written.

    >>> join_words(["good", "morning"]), join_words(["お", "は", "よう"])
    ('good morning', 'おはよう')
    """
    text = " ".join(texts)
    return text if text.isascii() else _SPACE_BESIDE_UNSPACED.sub("", text)


def ends_sentence(text: str) -> bool:
    """
    >>> [ends_sentence(text) for text in ("so,", "done.", 'why?"', "Dr.")]
    [False, True, True, False]
    """
    return text.rstrip(CLOSERS).endswith(STOPS) and text not in _TITLES


def language_code(typed: str | None) -> str | None:
    """Whisper's code for a language as people and programs name it. One that Whisper does not know is kept.

    >>> [language_code(name) for name in ("EN", "en-US", "pt_BR", "Japanese", "gsw", "")]
    ['en', 'en', 'pt', 'ja', 'gsw', None]
    """
    name = re.split("[-_]", (typed or "").strip().lower())[0]
    if len(name) <= 2:
        return name or None
    from whisperx.utils import TO_LANGUAGE_CODE

    return str(TO_LANGUAGE_CODE.get(name, name))
