"""Starts a supervisor: a process of its own session, which outlives the terminal and is nobody's child."""

import os
import socket
import sys
from contextlib import suppress
from typing import NamedTuple, NoReturn

from rsup.config.paths import Roster
from rsup.supervisor.errors import RsupError, Unreachable
from rsup.supervisor.wire import lines
from rsup.supervisor.wire.lines import Json


class Order(NamedTuple):
    """What to run, and how."""

    roster: Roster
    argv: tuple[str, ...]
    name: str | None = None
    kind: str | None = None
    channel: str | None = None
    notify: bool = False
    record: str | None = None
    resume: str | None = None  # the id of the exited peer that this brings back
    terminal: Json | None = None  # None to start detached


class Started(NamedTuple):
    name: str
    connection: socket.socket
    received: bytes  # what came after the greeting


def start(order: Order) -> Started:
    inherited = _inherited_descriptors()
    ours, theirs = socket.socketpair()
    sys.stdout.flush()
    if not (child := os.fork()):
        ours.close()
        _become_supervisor(order, theirs, inherited)
    theirs.close()
    os.waitpid(child, 0)
    ours.setblocking(False)
    reader = lines.Reader(ours.fileno())
    try:
        return Started(reader.answer(None)["name"], ours, bytes(reader.rest))
    except Unreachable:
        raise RsupError("the supervisor died as it started") from None


def _inherited_descriptors() -> list[int]:
    """Those that the shell opened for the agent, as for `--config <(...)`."""
    found = []
    for fd in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            found += [fd] * (fd > 2 and os.get_inheritable(fd))
    return found


def _become_supervisor(order: Order, connection: socket.socket, inherited: list[int]) -> NoReturn:
    try:
        os.setsid()
        if not os.fork():
            from rsup.supervisor.session import boot

            boot.boot(order, connection, inherited)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)  # never back into the command line that forked it
