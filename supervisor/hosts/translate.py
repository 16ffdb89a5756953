"""Makes what one machine asks or answers fit for the other: its shape checked, its times and names translated."""

import re
from collections.abc import Callable
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from rsup.supervisor.hosts.codec import LARGEST_NUMBER
from rsup.vt.text import printable

SGR = re.compile(r"(\x1b\[[0-9;:]*m)")
TIMES = ("since", "at", "started_at", "ended_at", "not_before")
NAMES = ("name", "to")


def conforms(kind: Any, value: Any) -> bool:
    """Whether parsed JSON is of the annotated type. A dictionary may have more keys, from a later version."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(conforms(choice, value) for choice in arguments)
    if origin is Literal:
        return value in arguments
    if origin is list:
        return isinstance(value, list) and all(conforms(arguments[0], item) for item in value)
    if is_typeddict(kind):
        if not isinstance(value, dict) or not kind.__required_keys__ <= value.keys():
            return False
        return all(conforms(field, value[key]) for key, field in get_type_hints(kind).items() if key in value)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return value in list(kind)
    if kind is float:
        return type(value) in (int, float) and abs(value) < LARGEST_NUMBER
    return kind is Any or type(value) is (origin or kind or NoneType)


def shifted(value: Any, seconds: float) -> Any:
    """With every time of day moved. Moved back by one clock's time and on by the other's, it travels as a delay."""
    return _mapped(value, TIMES, lambda time: time + seconds if time and type(time) in (int, float) else time)


def under(host: str, value: Any) -> Any:
    """With every peer's name as an address on `host`."""
    return _mapped(value, NAMES, lambda name: f"{host}:{name}")


def harmless(value: Any) -> Any:
    """With no control in any text but line breaks and colours, since a screen is printed as it comes."""
    if isinstance(value, list):
        return [harmless(item) for item in value]
    if isinstance(value, dict):
        return {key: harmless(item) for key, item in value.items()}
    if isinstance(value, str):
        return "".join(part if SGR.fullmatch(part) else printable(part, keep_lines=True) for part in SGR.split(value))
    return value


def _mapped(value: Any, keys: tuple[str, ...], change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_mapped(item, keys, change) for item in value]
    if isinstance(value, dict):
        return {key: change(item) if key in keys else _mapped(item, keys, change) for key, item in value.items()}
    return value
