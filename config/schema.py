"""Reads a TOML file into named tuples, so that a type's annotations are its schema.

Every error names the file and the key. Fields may be `str`, `int`, `float`, `bool`, a `Literal`, an enum,
`re.Pattern[str]`, `tuple[X, ...]`, `dict[str, X]`, `X | None`, `Any`, or another named tuple.
"""

import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
Table = dict[str, Any]

TYPE_NAMES = {str: "a string", int: "a whole number", float: "a number", bool: "true or false"}


class ConfigError(Exception):
    """A settings file or a profile that the user must mend."""


def read_table(path: Path) -> Table:
    import tomllib  # most commands find no file to read, and start sooner without it

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"{path}: {error}") from error


def overlay(base: Table, over: Table) -> Table:
    """`base` with `over` laid on it: tables merge key by key, and any other value is replaced."""
    merged = dict(base)
    for key, value in over.items():
        below = base.get(key)
        merged[key] = overlay(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return merged


def build(kind: type[T], table: Table, source: object) -> T:
    """`table` as a `kind`. `source` is what an error calls the file."""
    try:
        return cast(T, _convert(kind, table, ""))
    except ConfigError as error:
        raise ConfigError(f"{source}: {error}") from None


def nearest(word: str, choices: Iterable[str]) -> str:
    import difflib

    return difflib.get_close_matches(word, list(choices), n=1, cutoff=0)[0]


def _convert(kind: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, UnionType):
        return _convert(arguments[0], value, key)  # TOML has no null, so `X | None` is an X
    if origin is Literal:
        return _choice({choice: choice for choice in arguments}, value, key)
    if origin is re.Pattern:
        try:
            return re.compile(_convert(str, value, key))
        except re.error as error:
            raise ConfigError(f"`{key}` is not a regular expression: {error}") from None
    if origin is tuple:
        _expect(isinstance(value, list), "a list", value, key)
        return tuple(_convert(arguments[0], item, f"{key}[{index}]") for index, item in enumerate(value))
    if origin is dict:
        _expect(isinstance(value, dict), "a table", value, key)
        return {name: _convert(arguments[1], item, f"{key}.{name}") for name, item in value.items()}
    if issubclass(kind, Enum):
        return _choice({member.value: member for member in kind}, value, key)
    if issubclass(kind, tuple):
        return _record(kind, value, key)
    _expect(type(value) is kind or (kind is float and type(value) is int), TYPE_NAMES[kind], value, key)
    return kind(value)


def _record(kind: Any, table: Any, key: str) -> Any:
    _expect(isinstance(table, dict), "a table", table, key)
    fields, prefix = get_type_hints(kind), f"{key}." if key else ""
    for name in table:
        if name not in fields:
            raise ConfigError(f"unknown key `{prefix}{name}`; the nearest is `{prefix}{nearest(name, fields)}`")
    for name in fields:
        if name not in table and name not in kind._field_defaults:
            raise ConfigError(f"`{prefix}{name}` is missing")
    return kind(**{name: _convert(fields[name], value, prefix + name) for name, value in table.items()})


def _choice(choices: dict[Any, Any], value: Any, key: str) -> Any:
    _expect(value in list(choices), "one of " + ", ".join(map(str, choices)), value, key)
    return choices[value]


def _expect(holds: bool, wanted: str, value: Any, key: str) -> None:
    if not holds:
        raise ConfigError(f"`{key}` must be {wanted}, not {value!r}")
