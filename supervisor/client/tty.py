"""The user's terminal: its line settings, and a guard that always puts them back."""

import os
import select
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rsup.supervisor.pty.size import get_size
from rsup.supervisor.wire.lines import Json

# What tells which kind of notification a terminal shows.
TERMINAL_VARIABLES = ("TERM", "TERM_PROGRAM", "LC_TERMINAL", "KITTY_WINDOW_ID", "VTE_VERSION", "TMUX", "STY", "ZELLIJ")


def variables() -> dict[str, str]:
    return {name: os.environ[name] for name in TERMINAL_VARIABLES if name in os.environ}


def describe() -> Json:
    """What a supervisor needs to know of this terminal, also to clean up after a client that is killed."""
    *flags, characters = termios.tcgetattr(0)
    settings = [*flags, [each if isinstance(each, int) else ord(each) for each in characters]]
    return {"size": get_size(0), "env": variables(), "tty": os.ttyname(0), "settings": settings}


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
def raw() -> Iterator[list[Any]]:
    """Yields the settings that it will restore."""
    cooked = termios.tcgetattr(0)
    make_raw()
    try:
        yield cooked
    finally:
        if in_foreground():
            restore(cooked)


def restore(cooked: list[Any]) -> None:
    with suppress(termios.error):
        termios.tcsetattr(0, termios.TCSADRAIN, cooked)
