"""The user's keys on their way to the agent. While rsup types they are held, and afterwards go on in order.

No key is held for more than a second. A holder that is slower than that loses the keyboard, and must type no more.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple, Protocol

import trio

from rsup.supervisor.keyboard.actions import Effect, Typed
from rsup.supervisor.pty.write_buffer import WriteBuffer
from rsup.supervisor.runtime.signals import Flag, Pulse

# Keys that were held would otherwise arrive as one burst, in which an agent takes Enter for a pasted line break
# (Codex for 120 ms after the last character), and Esc for the Alt of the next key.
GAP_BEFORE_SUBMIT = 0.15
GAP_AFTER_KEY = {Effect.STOP: 0.08, Effect.SUBMIT: 0.05, Effect.CLEAR: 0.02, Effect.OTHER: 0.005}
LONGEST_HOLD = 1.0 - GAP_BEFORE_SUBMIT
CLEAN_UP_TIME = 0.3  # of that, for the holder to take back what it has typed


class KeyListener(Protocol):
    def note_key(self, effect: Effect) -> None:
        """The agent has been given a key."""

    def note_keys_waiting(self, waiting: bool) -> None:
        """Keys have begun to wait, or the last of them has gone."""


class Waiting(NamedTuple):
    key: Typed
    since: float


class Input:
    def __init__(self, to_agent: WriteBuffer, listener: KeyListener, by_user: bool = True) -> None:
        self.by_user = by_user  # an agent that starts another has that one's terminal, until the user attaches
        self.held = False
        self.attended = Flag()  # the user has submitted a prompt, or answered a dialog from elsewhere
        self._to_agent, self._listener = to_agent, listener
        self._waiting: deque[Waiting] = deque()
        self._passed_at = -math.inf
        self._changed = Pulse()
        self._passing = trio.Lock()
        self._hurried: set[trio.CancelScope] = set()
        self._last_steps: list[Callable[[], None]] = []

    @property
    def text_waits(self) -> bool:
        return any(each.key.effect is Effect.INSERT for each in self._waiting)

    def press(self, keys: Sequence[Typed], late: bool = False) -> None:
        """`late` keys were kept back by the peer line, and need the spacing that they lost."""
        if not (self.held or self._waiting or late):
            return self._pass(keys)
        self._waiting += (Waiting(key, trio.current_time()) for key in keys)
        for scope in self._hurried:
            scope.deadline = self._hold_ends_at - CLEAN_UP_TIME
        self._changed.fire()
        return self._listener.note_keys_waiting(True)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """`held` turns false early if a key has waited for too long."""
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
        self.attended.set()

    @contextmanager
    def unless_keys_wait(self) -> Iterator[trio.CancelScope]:
        """Cancels a holder's wait while there is still time to clean up before the keys go through."""
        with trio.move_on_at(self._hold_ends_at - CLEAN_UP_TIME) as scope:
            self._hurried.add(scope)
            try:
                yield scope
            finally:
                self._hurried.remove(scope)

    @contextmanager
    def before_hold_runs_out(self, last_step: Callable[[], None]) -> Iterator[None]:
        """If the holder is about to lose the keyboard, `last_step` may still type ahead of the user's keys."""
        self._last_steps.append(last_step)
        try:
            yield
        finally:
            self._last_steps.remove(last_step)

    def release(self) -> None:
        self.held = False
        self._changed.fire()

    async def pass_one(self, one_character: bool = False) -> Effect | None:
        """Let the oldest key through, if any waits. Of a run of characters, the first alone may close a dialog."""
        async with self._passing:
            if not self._waiting:
                return None
            if one_character:
                self._split_oldest()
            key = self._waiting[0].key
            if key.effect is Effect.SUBMIT:
                await trio.sleep_until(self._passed_at + GAP_BEFORE_SUBMIT)
            self._pass([key])
            with trio.CancelScope(shield=True):  # or a key that has gone would still count as waiting
                await trio.sleep(GAP_AFTER_KEY.get(key.effect, 0) if len(self._waiting) > 1 else 0)
            self._waiting.popleft()
            self._listener.note_keys_waiting(bool(self._waiting))
            return key.effect

    async def run(self) -> None:
        while True:
            await self._changed.until(lambda: self._waiting)
            await self._changed.until(lambda: not self.held, self._hold_ends_at - trio.current_time())
            if self.held and trio.current_time() >= self._hold_ends_at:
                self.held = False
                for last_step in self._last_steps:
                    last_step()
            if not self.held:
                await self.pass_one()

    @property
    def _hold_ends_at(self) -> float:
        return self._waiting[0].since + LONGEST_HOLD if self._waiting else math.inf

    def _split_oldest(self) -> None:
        key, since = self._waiting[0]
        first = key.data.decode(errors="ignore")[:1].encode()
        if key.effect is Effect.INSERT and first >= b" " and key.data.startswith(first) and key.data != first:
            self._waiting[0] = Waiting(key._replace(data=key.data[len(first) :]), since)
            self._waiting.appendleft(Waiting(key._replace(data=first), since))

    def _pass(self, keys: Sequence[Typed]) -> None:
        self._to_agent.write(b"".join([key.data for key in keys]))
        self._passed_at = trio.current_time()
        for key in keys:
            self._listener.note_key(key.effect)
            if key.effect is Effect.SUBMIT and self.by_user:
                self.attended.set()
