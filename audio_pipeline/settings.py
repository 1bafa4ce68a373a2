"""Turning a TOML table into a dataclass of settings, with messages that say what to type instead."""

import dataclasses
import inspect
import tomllib
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from audio_pipeline.errors import InputError, suggestion

S = TypeVar("S")

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def parse(kind: type[S], table: object, where: str = "") -> S:
    """Build the dataclass `kind` from `table`. `where` is the table's dotted name, for messages."""
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table, not {table!r}")
    hints = typing.get_type_hints(kind)
    prefix = f"{where}." if where else ""
    for key in table:
        if key not in hints:
            dotted = {hint: prefix + hint for hint in hints}
            raise InputError(f"unknown setting {prefix}{key}{suggestion(key, hints, dotted)}")
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.default is parameter.empty and name not in table:
            raise InputError(f"the setting {prefix}{name} is missing")
    return kind(**{key: _value(hints[key], value, prefix + key) for key, value in table.items()})


def _value(hint: Any, value: object, name: str) -> object:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        if value is None and type(None) in arguments:
            return None
        *others, last = (argument for argument in arguments if argument is not type(None))
        for other in others:
            try:
                return _value(other, value, name)
            except InputError:
                continue
        return _value(last, value, name)
    if origin is Literal:
        if value not in arguments:
            raise InputError(f"{name} cannot be {value!r}{suggestion(str(value), map(str, arguments))}")
        return value
    if origin is tuple:
        values = value if isinstance(value, list | tuple) else [value]
        return tuple(_value(arguments[0], one, name) for one in values)
    if origin in (dict, Mapping):
        if not isinstance(value, Mapping):
            raise InputError(f"{name} must be a table, not {value!r}")
        return {key: _value(arguments[1], one, f"{name}.{key}") for key, one in value.items()}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return parse(hint, value, name)
    if hint is float and type(value) is int:
        return float(value)
    if hint is str and type(value) is int:  # a recording or a partition may be named by a number
        return str(value)
    if hint is not Any and type(value) is not hint:
        raise InputError(f"{name} must be {_KINDS[hint]}, not {value!r}")
    return value


def assignment(text: str) -> tuple[str, object]:
    """Read `KEY=VALUE` as typed on a command line, where text needs no quotes.

    >>> assignment("workers=4"), assignment("transcribe.asr_model=openai/whisper-tiny")
    (('workers', 4), ('transcribe.asr_model', 'openai/whisper-tiny'))
    """
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, not {text!r}")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = None
    return key.strip(), parsed if isinstance(parsed, bool | int | float | str | list | dict) else value.strip()
