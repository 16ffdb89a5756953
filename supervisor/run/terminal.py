"""The user's terminal: its size and line settings, and a guard that always puts them back."""

import fcntl
import os
import select
import struct
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rsup.supervisor.wire.lines import Json
from rsup.vt.size import usable_size

WINSIZE = struct.Struct("HHHH")  # rows, columns, and both in pixels
DETACHED_SIZE = (40, 120, 0, 0)
# What tells which kind of notification a terminal shows.
TERMINAL_VARIABLES = ("TERM", "TERM_PROGRAM", "LC_TERMINAL", "KITTY_WINDOW_ID", "VTE_VERSION", "TMUX", "STY", "ZELLIJ")

Size = tuple[int, ...]


def size(fd: int) -> Size:
    return usable(WINSIZE.unpack(fcntl.ioctl(fd, termios.TIOCGWINSZ, bytes(WINSIZE.size))))


def usable(given: Size) -> Size:
    return (*usable_size(given[0], given[1]), *given[2:])


def set_size(fd: int, new: Size) -> None:
    fcntl.ioctl(fd, termios.TIOCSWINSZ, WINSIZE.pack(*new))


def variables() -> dict[str, str]:
    return {name: os.environ[name] for name in TERMINAL_VARIABLES if name in os.environ}


def describe() -> Json:
    """What a supervisor needs to know of this terminal, also to clean up after a client that is killed."""
    *flags, characters = termios.tcgetattr(0)
    settings = [*flags, [each if isinstance(each, int) else ord(each) for each in characters]]
    return {"size": size(0), "env": variables(), "tty": os.ttyname(0), "settings": settings}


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


def clean_up_after(description: Json, undo: bytes) -> None:
    """Restore a terminal whose client was killed. A shell that has already set it up for itself is left alone."""
    with suppress(OSError, termios.error, TypeError, ValueError, OverflowError):  # it came through the socket
        fd = os.open(description["tty"], os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            if not termios.tcgetattr(fd)[tty.OFLAG] & termios.OPOST:
                termios.tcsetattr(fd, termios.TCSANOW, description["settings"])
            os.write(fd, undo)
        finally:
            os.close(fd)
