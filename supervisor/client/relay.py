"""The thin client: it owns the user's terminal, copies bytes, and forwards signals. It reads none of them.

However the agent or the supervisor ends, the last UNDO and the saved settings give the shell a clean terminal.
"""

from __future__ import annotations

import os
import select
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rsup.supervisor.client import tty
from rsup.supervisor.pty.size import WINSIZE, get_size
from rsup.supervisor.wire import frames
from rsup.supervisor.wire.frames import Tag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from rsup.supervisor.wire.lines import Json

FORWARDED = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP, signal.SIGUSR1, signal.SIGUSR2)
MOST_UNSENT = 1 << 20  # past this, keys wait in the terminal
HUNG_UP: Json = {"status": -signal.SIGHUP}


@contextmanager
def until_goodbye(connection: int, cooked: list[Any]) -> Iterator[Json]:
    """Copy until the supervisor's goodbye, which is empty if it died. The terminal stays raw until the block ends."""
    with _signals() as signals, tty.raw(cooked):
        client = _Client(connection, signals, cooked)
        try:
            goodbye = client.run()
        finally:
            client.undo()
            os.close(connection)
        yield goodbye


@contextmanager
def _signals() -> Iterator[int]:
    """A descriptor from which the numbers of caught signals can be read."""
    numbers, writing = os.pipe()
    os.set_blocking(writing, False)
    caught = (*FORWARDED, signal.SIGHUP, signal.SIGWINCH, signal.SIGCONT)
    signal.set_wakeup_fd(writing)
    before = {number: signal.signal(number, lambda *_: None) for number in caught}
    try:
        yield numbers
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(-1)
        os.close(numbers)
        os.close(writing)


class _Client:
    def __init__(self, connection: int, signals: int, cooked: list[Any]) -> None:
        self._socket, self._signals, self._cooked = connection, signals, cooked
        self._decoder = frames.Decoder()
        self._space = memoryview(bytearray(1 << 16))
        self._unsent = self._undo = b""
        self._suspended = False

    def run(self) -> Json:
        self._send_size()  # it may have changed before the handler was there
        try:
            goodbye, every_source = None, [self._socket, self._signals, 0]
            while goodbye is None:
                sources = every_source if len(self._unsent) < MOST_UNSENT and not self._suspended else every_source[:2]
                readable, writable, _ = select.select(sources, [self._socket] if self._unsent else (), ())
                if writable:
                    self._flush()
                if 0 in readable:
                    self._read_keys()
                if self._socket in readable:
                    if not (data := self._read(self._socket)):
                        return {}
                    goodbye = self._receive(data)
                if self._signals in readable:
                    self._forward_signals()
        except ConnectionError:
            return {}
        except (OSError, EOFError):  # the terminal has closed
            self._send(Tag.HANGUP)
            return HUNG_UP
        return goodbye

    def undo(self) -> None:
        with suppress(OSError):
            tty.write(self._undo)
        self._undo = b""

    def _read(self, fd: int) -> bytes:
        """`os.read` allocates its whole limit and shrinks it, which in a flood leaves holes in the heap."""
        return bytes(self._space[: os.readv(fd, (self._space,))])

    def _read_keys(self) -> None:
        if not (keys := self._read(0)):
            raise EOFError
        self._send(Tag.KEYS, keys)

    def _receive(self, data: bytes) -> Json | None:
        for tag, payload in self._decoder.feed(data):
            if tag == Tag.OUTPUT:
                tty.write(payload)
            elif tag == Tag.UNDO:
                self._undo = payload
            elif tag == Tag.SUSPEND:
                self._suspend()
            elif tag == Tag.GOODBYE:
                import json

                return dict(json.loads(payload))
        return None

    def _forward_signals(self) -> None:
        numbers = os.read(self._signals, 64)
        if signal.SIGHUP in numbers:
            raise EOFError
        for number in numbers:
            if number in FORWARDED:
                self._send(Tag.SIGNAL, bytes([number]))
        if signal.SIGWINCH in numbers:
            self._send_size()
        if signal.SIGCONT in numbers:
            self._continue(signalled=any(number in FORWARDED for number in numbers))

    def _continue(self, signalled: bool) -> None:
        if tty.in_foreground():
            tty.make_raw()  # the shell has reset the terminal
            self._send_size()
            if self._suspended:
                self._send(Tag.RESUME)
            self._suspended = False
        elif signalled:  # `kill %1`: the agent must run to take the signal
            self._send(Tag.SIGNAL, bytes([signal.SIGCONT]))
        else:  # `bg`: as any program that needs the terminal
            os.killpg(0, signal.SIGTTOU)

    def _suspend(self) -> None:
        self.undo()
        tty.restore(self._cooked)
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.killpg(0, signal.SIGTSTP)  # the whole job, as Ctrl-Z would; with no shell to return to, nothing stops
        signal.signal(signal.SIGTSTP, handler)
        self._suspended = True
        if not select.select([self._signals], [], [], 0)[0]:
            self._continue(signalled=False)

    def _send_size(self) -> None:
        with suppress(OSError):
            self._send(Tag.RESIZE, WINSIZE.pack(*get_size(0)))

    def _send(self, tag: Tag, data: bytes = b"") -> None:
        self._unsent += frames.pack(tag, data)
        self._flush()

    def _flush(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._socket, self._unsent) :]
        except BlockingIOError:
            pass
        except ConnectionError:  # its last words may still be there to read
            self._unsent = b""
