"""The user's terminal: its line settings, and a guard that always puts them back."""

from __future__ import annotations

import os
import select
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def settings() -> list[Any]:
    """Six numbers, and a list of the special characters as numbers."""
    *flags, characters = termios.tcgetattr(0)
    return [*flags, [each if isinstance(each, int) else ord(each) for each in characters]]


def write(data: bytes) -> None:
    """Standard output is shared with the shell, so whether it blocks is left as it was found."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(1, rest) :]
        except BlockingIOError:
            select.select([], [1], [])


def in_foreground() -> bool:
    """False only if this process is a background job of the terminal's shell."""
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return True


def make_raw() -> None:
    with suppress(termios.error):  # the terminal may have closed
        tty.setraw(0, termios.TCSADRAIN)  # unlike the default, this keeps what the user typed ahead


@contextmanager
def raw(cooked: list[Any]) -> Iterator[None]:
    """`cooked` are the settings to restore."""
    make_raw()
    try:
        yield
    finally:
        if in_foreground():
            restore(cooked)


def restore(cooked: list[Any]) -> None:
    with suppress(termios.error):
        termios.tcsetattr(0, termios.TCSADRAIN, cooked)
