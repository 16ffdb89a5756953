"""The user's keys on their way to the agent. While rsup types they are held, and afterwards go on in order."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import trio

from rsup.supervisor.keyboard.actions import Effect, Typed
from rsup.supervisor.observe.monitor import Monitor
from rsup.supervisor.pty.write_buffer import WriteBuffer
from rsup.supervisor.runtime.signals import Flag, Pulse

# Keys that were held would otherwise arrive as one burst, in which an agent takes Enter for a pasted line break
# (Codex for 120 ms after the last character), and Esc for the Alt of the next key.
GAP_BEFORE_SUBMIT = 0.15
GAP_AFTER_KEY = {Effect.STOP: 0.08, Effect.SUBMIT: 0.05, Effect.CLEAR: 0.02, Effect.OTHER: 0.005}


class Input:
    def __init__(self, to_agent: WriteBuffer, monitor: Monitor) -> None:
        self.typed_at = self.stopped_at = self.submitted_at = 0.0  # by the monotonic clock
        self.inserts = 0  # how many keys that may put text in the composer the agent has had
        self.submitted = Flag()
        self.waiting: deque[Typed] = deque()
        self.held = False
        self.changed = Pulse()
        self._to_agent, self._monitor = to_agent, monitor

    def press(self, keys: Sequence[Typed], late: bool = False) -> None:
        """`late` keys were kept back by the peer line, and need the spacing that they lost."""
        if self.held or self.waiting or late:
            self.waiting += keys
            self.changed.fire()
            self._monitor.read.fire()  # whoever holds the keys may want to let one through
        else:
            self._pass(keys)

    @contextmanager
    def holding(self) -> Iterator[None]:
        self.held = True
        try:
            yield
        finally:
            self.release()

    @contextmanager
    def borrowing(self) -> Iterator[None]:
        """Hold the keys to act for the user, unless a delivery that waits on their dialog holds them already."""
        with nullcontext() if self.held else self.holding():
            yield
        self.submitted.set()

    def release(self) -> None:
        self.held = False
        self.changed.fire()

    def split_next(self) -> None:
        """Make the next key one character, if it is a run of them: the first may close a dialog."""
        key = self.waiting[0]
        first = key.data.decode(errors="ignore")[:1].encode()
        if key.effect is Effect.INSERT and first >= b" " and key.data.startswith(first) and key.data != first:
            self.waiting[0] = key._replace(data=key.data[len(first) :])
            self.waiting.appendleft(key._replace(data=first))

    async def pass_one(self) -> Effect:
        if self.waiting[0].effect is Effect.SUBMIT:
            await trio.sleep_until(trio.current_time() + self.typed_at + GAP_BEFORE_SUBMIT - time.monotonic())
        key = self.waiting[0]
        self._pass([key])
        await trio.sleep(GAP_AFTER_KEY.get(key.effect, 0) if len(self.waiting) > 1 else 0)
        return self.waiting.popleft().effect

    async def run(self) -> None:
        while True:
            await self.changed.until(lambda: self.waiting and not self.held)
            await self.pass_one()
            self._monitor.read.fire()

    def _pass(self, keys: Sequence[Typed]) -> None:
        self._to_agent.write(b"".join([key.data for key in keys]))
        self.typed_at = time.monotonic()
        for key in keys:
            self._monitor.note_key(key.effect)
            self.inserts += key.effect is Effect.INSERT
            if key.effect is Effect.STOP:
                self.stopped_at = self.typed_at
            elif key.effect is Effect.SUBMIT:
                self.submitted_at = self.typed_at
                self.submitted.set()
