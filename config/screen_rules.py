"""The part of a profile that says how to read an agent's screen and type into it."""

from typing import NamedTuple


class Screen(NamedTuple):
    pass


class Typing(NamedTuple):
    paste_limit: int = 780
    interrupt: tuple[str, ...] = ()
    compact: str | None = None
