"""The errors that reach users. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class PipelineError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(PipelineError, ValueError):
    """A file, option or setting cannot be used as given."""


class ModelError(PipelineError):
    """A model cannot be found, fetched or loaded."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name. A mapping gives each known name's spelling for the message.

    >>> suggestion("amy", ["ami", "icsi"]), suggestion("x", ["ami", "icsi"])
    (': did you mean ami?', ': choose from ami, icsi')
    """
    spelt = dict(known) if isinstance(known, Mapping) else {name: name for name in known}
    if close := get_close_matches(typed.lower().replace("-", "_"), spelt, n=1):
        return f": did you mean {spelt[close[0]]}?"
    return f": choose from {', '.join(sorted(spelt.values()))}" if spelt else ": there are none"
