"""Two ways for one task to wake another."""

from collections.abc import Callable

import trio


class Pulse:
    """Wakes everyone who is waiting now. It also fires whenever one of its `sources` does."""

    def __init__(self, *sources: "Pulse") -> None:
        self._waiting = trio.lowlevel.ParkingLot()
        self._followers: list[Pulse] = []
        for source in sources:
            source._followers.append(self)

    def fire(self) -> None:
        if self._waiting:
            self._waiting.unpark_all()
        for follower in self._followers:
            follower.fire()

    async def wait(self) -> None:
        await self._waiting.park()

    async def until(self, holds: Callable[[], object], timeout: float = float("inf")) -> bool:
        """Whether `holds` came true in time. No other task runs between that check and the return."""
        deadline = trio.current_time() + timeout
        while not holds():
            if trio.current_time() >= deadline:
                return False
            with trio.move_on_at(deadline):
                await self.wait()
        return True


class Flag:
    """Stays set until its one waiter has seen it."""

    def __init__(self) -> None:
        self._set = False
        self._pulse = Pulse()

    def set(self) -> None:
        self._set = True
        self._pulse.fire()

    def clear(self) -> None:
        self._set = False

    async def wait(self, timeout: float = float("inf")) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        await self._pulse.until(lambda: self._set, timeout)
        self._set = False
