"""Bells: named pipes by which a writer of the store wakes those who wait on it, so that nothing polls.

A writer rings before it commits, with the store's lock held, and whoever wakes takes that lock before reading.
So a writer that dies at any point has either changed nothing or rung.
"""

import errno
import os
import select
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rsup.config.paths import Roster, make_private


class Bell:
    """The listening end. It rings for as long as this process holds it, which is also proof of life."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reading, self._writing = _make_pipe(path)

    def fileno(self) -> int:
        return self._reading

    def drain(self) -> bytes:
        """What was rung. If its file has been deleted, it makes a new one, under the same descriptor."""
        sound = b""
        with suppress(BlockingIOError):
            sound = os.read(self._reading, 65536)
        if not os.path.lexists(self.path):
            make_private(self.path.parent)
            for new, old in zip(_make_pipe(self.path), (self._reading, self._writing), strict=True):
                os.dup2(new, old, inheritable=False)
                os.close(new)
        return sound

    def wake_listener(self) -> None:
        """This needs no file."""
        with suppress(BlockingIOError):
            os.write(self._writing, b"\n")

    def wait(self, timeout: float) -> bool:
        """Until it rings. False if the time ran out."""
        return timeout > 0 and bool(select.select([self], [], [], timeout)[0]) and bool(self.drain())

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self._reading)
        os.close(self._writing)


def _make_pipe(path: Path) -> tuple[int, int]:
    """Its two ends. With a writer always there, the reader sees no end of file."""
    # Under its real name it must have a reader from the start, or a ringer would sweep it away.
    unnamed = path.with_name(f".{path.name}")
    unnamed.unlink(missing_ok=True)
    os.mkfifo(unnamed, 0o600)
    reading, writing = (os.open(unnamed, end | os.O_NONBLOCK | os.O_NOFOLLOW) for end in (os.O_RDONLY, os.O_WRONLY))
    unnamed.replace(path)
    return reading, writing


def ring(path: Path, sound: bytes = b".") -> bool:
    """Ring the bell at `path`; False if nobody listens."""
    try:
        bell = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENXIO):
            return False
        raise
    with suppress(BlockingIOError, BrokenPipeError):  # a full pipe has been rung enough
        os.write(bell, sound)
    os.close(bell)
    return True


@contextmanager
def watching(roster: Roster) -> Iterator[Bell]:
    """A bell that rings at every event in the roster. Its file's name is a token that `is_watching` can check."""
    bell = Bell(make_private(roster.watchers) / os.urandom(8).hex())
    try:
        yield bell
    finally:
        bell.close()


def is_watching(roster: Roster, token: str) -> bool:
    return ring(roster.watchers / token, b"")


def ring_watchers(roster: Roster) -> None:
    with suppress(FileNotFoundError):
        for token in os.listdir(roster.watchers):
            if not token.startswith(".") and not ring(roster.watchers / token):
                (roster.watchers / token).unlink(missing_ok=True)
