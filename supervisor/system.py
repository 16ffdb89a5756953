"""What differs between Linux and macOS: looking at processes, and at who is on a socket.

Linux reads /proc directly, because importing psutil would add a fifth to the time of every short command.
A process that is gone, or is another user's, reads as absent.
"""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

IUTF8 = 0x4000  # the same on both systems; Python's termios has it only from 3.13


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    started: str  # with the pid, this names one process for good
    argv: tuple[str, ...]


if sys.platform == "linux":

    def _read(pid: int, name: str) -> str:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return os.fsdecode(file.read())

    def process(pid: int) -> Process | None:
        with suppress(OSError):
            state, parent, group, *rest = _read(pid, "stat").rpartition(")")[2].split()
            argv = tuple(_read(pid, "cmdline").rstrip("\0").split("\0"))
            return None if state == "Z" else Process(pid, int(parent), int(group), rest[16], argv)
        return None

    def environment(pid: int) -> dict[str, str]:
        with suppress(OSError):
            return dict(pair.partition("=")[::2] for pair in _read(pid, "environ").split("\0"))
        return {}

    def children(pid: int) -> list[int]:
        found: list[int] = []
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with suppress(OSError):
                    found += map(int, _read(pid, f"task/{thread}/children").split())
        return found

    def socket_caller(connection: socket.socket) -> tuple[int, int]:
        """The uid and the pid at the other end."""
        pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        return uid, pid

else:
    import psutil

    SOL_LOCAL, LOCAL_PEERCRED, LOCAL_PEERPID, XUCRED_SIZE = 0, 1, 2, 76  # <sys/un.h>, <sys/ucred.h>

    def process(pid: int) -> Process | None:
        with suppress(OSError, psutil.Error):
            found = psutil.Process(pid)
            return Process(
                pid, found.ppid(), os.getpgid(pid), str(found.create_time()), tuple(found.cmdline()) or ("",)
            )
        return None

    def environment(pid: int) -> dict[str, str]:
        with suppress(OSError, psutil.Error):
            return psutil.Process(pid).environ()
        return {}

    def children(pid: int) -> list[int]:
        with suppress(psutil.Error):
            return [child.pid for child in psutil.Process(pid).children()]
        return []

    def socket_caller(connection: socket.socket) -> tuple[int, int]:
        """The uid and the pid at the other end."""
        _, uid = struct.unpack_from("II", connection.getsockopt(SOL_LOCAL, LOCAL_PEERCRED, XUCRED_SIZE))
        return uid, connection.getsockopt(SOL_LOCAL, LOCAL_PEERPID)


def ancestors(pid: int) -> Iterator[Process]:
    """The processes above `pid`, nearest first."""
    found = process(pid)
    while found and found.parent and (found := process(found.parent)):
        yield found


def descendants(pid: int) -> list[Process]:
    """The processes below `pid`, nearest first."""
    pids = children(pid)
    for child in pids:
        pids += children(child)
    return [found for found in map(process, pids) if found]
