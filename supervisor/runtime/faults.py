"""A fault in one part of rsup is logged and shown until that part works again. It stops no other part."""

import sys
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import trio

from rsup.config.schema import ConfigError
from rsup.supervisor import durations
from rsup.supervisor.errors import RsupError
from rsup.supervisor.runtime.signals import Pulse

RETRY = 1.0
RECOVERY_TIME = 3.0  # a task that was started again works, once it has run for this long
MOST_LOGGED = 200


def describe(error: BaseException) -> str:
    """An error that was written for the user speaks for itself. Any other is a bug, and keeps its type."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) if isinstance(error, RsupError | ConfigError | OSError) else f"{type(error).__name__}: {error}"


class Faults:
    def __init__(self) -> None:
        self.logged: list[str] = []  # each different fault once, oldest first
        self.changed = Pulse()
        self._current: dict[str, str] = {}

    @property
    def summary(self) -> str:
        return "; ".join(self._current.values())

    def report(self, part: str, error: Exception) -> None:
        text = self._current[part] = f"{part}: {describe(error)}"
        if text in self.logged or len(self.logged) >= MOST_LOGGED:
            return
        self.logged.append(text)
        with suppress(OSError):  # the disk may be full
            print(durations.moment(time.time()), text, file=sys.stderr)
            traceback.print_exception(error)
        self.changed.fire()

    def clear(self, part: str) -> None:
        self._current.pop(part, None)

    @contextmanager
    def contained(self, part: str) -> Iterator[None]:
        """Report what goes wrong inside. If nothing does, the fault that the part had before is over."""
        before = self._current.get(part)
        try:
            yield
        except Exception as error:
            self.report(part, error)
        else:
            if self._current.get(part) is before:
                self.clear(part)

    async def keep_running(self, part: str, task: Callable[[], Awaitable[None]]) -> None:
        with self.contained(part):
            return await task()
        while True:
            await trio.sleep(RETRY)
            with self.contained(part):
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._clear_once_recovered, part)
                    await task()
                    return nursery.cancel_scope.cancel()

    async def _clear_once_recovered(self, part: str) -> None:
        before = self._current.get(part)
        await trio.sleep(RECOVERY_TIME)
        if self._current.get(part) is before:
            self.clear(part)
