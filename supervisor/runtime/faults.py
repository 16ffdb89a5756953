"""A fault in rsup is logged and shown, and never takes the agent down."""

import sys
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import trio

from rsup.supervisor import durations
from rsup.supervisor.errors import RsupError

RETRY = 1.0
MOST_LOGGED = 200


class Faults:
    def __init__(self) -> None:
        self.show: Callable[[str], None] = lambda text: None
        self._current: dict[str, str] = {}
        self._reported_at = 0.0
        self._logged: set[str] = set()

    @property
    def summary(self) -> str:
        return "; ".join(self._current.values())

    def report(self, part: str, error: Exception) -> None:
        text = f"{part}: {error}" if isinstance(error, RsupError | OSError) else f"{part}: {error!r}"
        self._current[part], self._reported_at = text, time.monotonic()
        if text in self._logged or len(self._logged) >= MOST_LOGGED:
            return
        self._logged.add(text)
        with suppress(OSError):  # the disk may be full
            print(durations.moment(time.time()), text, file=sys.stderr)
            traceback.print_exception(error)
        self.show(f"fault in {text}. See: rsup status")

    def clear(self, part: str, shown_for: float = 0.0) -> None:
        if part in self._current and time.monotonic() >= self._reported_at + shown_for:
            del self._current[part]

    @contextmanager
    def contained(self, part: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.report(part, error)

    async def keep_running(self, part: str, task: Callable[[], Awaitable[None]]) -> None:
        while True:
            with self.contained(part):
                return await task()
            await trio.sleep(RETRY)
