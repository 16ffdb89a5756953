"""The supervisor's way to the store: off the event loop, one call at a time, in the order asked."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import trio

from rsup.supervisor.errors import StoreError
from rsup.supervisor.runtime.faults import RETRY, Faults
from rsup.supervisor.store.db import Store

P = ParamSpec("P")
T = TypeVar("T")


class AsyncStore:
    def __init__(self, store: Store, faults: Faults) -> None:
        self.roster = store.roster
        self._store, self._faults = store, faults
        self._one_at_a_time = trio.CapacityLimiter(1)

    async def call(self, work: Callable[Concatenate[Store, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await trio.to_thread.run_sync(lambda: work(self._store, *args, **kwargs), limiter=self._one_at_a_time)

    async def call_apart(self, work: Callable[Concatenate[Store, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For work that may wait on other supervisors: with a connection of its own, it holds up no other call."""

        def run() -> T:
            with Store(self.roster, or_newer=True) as store:
                return work(store, *args, **kwargs)

        return await trio.to_thread.run_sync(run, abandon_on_cancel=True)

    async def insist(self, work: Callable[Concatenate[Store, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For a record of what has already happened: try until the store takes it."""
        while True:
            try:
                result = await self.call(work, *args, **kwargs)
            except StoreError as error:
                self._faults.report("the store", error)
                await trio.sleep(RETRY)
            else:
                self._faults.clear("the store")
                return result
