"""One attempt to deliver a batch, from the claim to a settled status, whatever goes wrong on the way.

A message that may have reached the model is never sent again. Only "not sent" may try another route.
"""

import errno
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import trio

from rsup.supervisor import steps
from rsup.supervisor.delivery import statuses
from rsup.supervisor.delivery.interrupt import Interrupter
from rsup.supervisor.delivery.route import Batch, NotSent, Outcome, Route, Taken, Unknown
from rsup.supervisor.errors import StoreError
from rsup.supervisor.messages import compose, turn_ends
from rsup.supervisor.observe.monitor import Monitor
from rsup.supervisor.runtime.async_store import AsyncStore
from rsup.supervisor.runtime.faults import Faults, describe
from rsup.supervisor.store.mail import Message
from rsup.supervisor.store.turns import Turn
from rsup.supervisor.turns import progress
from rsup.supervisor.turns.tracker import TurnTracker

MOST_FAILURES = 3
# These are no fault of a message's, so it waits for as long as they last.
SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM)
PART = "sending a message"


class Handover:
    """Records a route's steps. The writes run beside the route, which so can stop waiting for a slow store."""

    def __init__(
        self, messages: Sequence[Message], text: str, store: AsyncStore, turns: TurnTracker, writes: trio.Nursery
    ) -> None:
        self.committed = False
        self.turn: Turn | None = None
        self.error: Exception | None = None  # that kept `sent` from being written
        self._messages, self._text, self._store, self._turns, self._writes = messages, text, store, turns, writes

    async def commit(self) -> bool:
        written = trio.Event()
        self._writes.start_soon(self._write_sent, written)
        await written.wait()
        self.committed = not self.error
        if self.committed:
            steps.reached("sent")
        return self.committed

    def withdraw(self, reason: str) -> None:
        self.committed = False
        self._writes.start_soon(self._write_claimed, reason)

    def entered(self, at: float) -> None:
        steps.reached("entered")
        self.turn = self._turns.carry(self._messages, self._text, at)

    async def _write_sent(self, written: trio.Event) -> None:
        try:
            await self._store.call(statuses.settle, self._messages, "sent")
        except Exception as error:
            self.error = error
        written.set()

    async def _write_claimed(self, reason: str) -> None:
        with suppress(StoreError):  # the final status follows in any case
            await self._store.call(statuses.settle, self._messages, "claimed", reason)


class Attempts:
    def __init__(
        self,
        routes: Sequence[Route],
        interrupter: Interrupter,
        store: AsyncStore,
        monitor: Monitor,
        turns: TurnTracker,
        faults: Faults,
    ) -> None:
        """`routes` are tried in order."""
        self._routes, self._interrupter = routes, interrupter
        self._store, self._monitor, self._turns, self._faults = store, monitor, turns, faults
        self._not_sent, self._failures = Counter[str](), Counter[str]()  # by the id of a batch's first message
        self._suspects: set[str] = set()  # they were in a batch that failed, and now go one by one

    async def deliver(self, messages: Sequence[Message], notify: bool = False) -> bool:
        """Whether anything was tried. With `notify`, send only a notice, and leave the messages to be fetched."""
        if messages[0].mode == "interrupt" and progress.is_running(self._monitor.seen):
            return await self._interrupt(messages)  # once the turn has ended, the gate lets the batch through again
        if messages[0].id in self._suspects:
            messages = messages[:1]
        batch = Batch(messages)
        if not (routes := [route for route in self._routes if not route.obstacle(batch, self._monitor.seen)]):
            return False
        # After "not sent", the gate has its say again before the next route gets its try.
        route = routes[self._not_sent[batch.first.id] % len(routes)]
        try:
            await (self._announce if notify and not batch.raw else self._send)(route, messages)
        except Exception as error:
            if isinstance(error, StoreError) or (isinstance(error, OSError) and error.errno in SHORTAGES):
                raise
            self._faults.report(PART, error)
            failure = NotSent(f"a fault in rsup: {describe(error)}", failed=True)
            if self._gives_up(messages, failure):
                await self._store.insist(statuses.settle, messages, "errored", failure.reason)
        return True

    async def _send(self, route: Route, messages: Sequence[Message]) -> None:
        seen = self._monitor.seen
        batch = await self._store.call(statuses.claim, messages, lambda store: route.compose(store, messages, seen))
        if not batch:
            return
        steps.reached("claimed")
        outcome, turn, error = await self._hand_over(route, batch, batch.messages)
        if isinstance(outcome, Taken):
            await self._store.insist(statuses.confirm, messages, turn, outcome.reason)
        elif isinstance(outcome, Unknown):
            await self._store.insist(statuses.settle, messages, "timed_out", outcome.reason)
        elif self._gives_up(messages, outcome):
            reason = f"{outcome.reason}; see `rsup explain {batch.first.recipient}`"
            await self._store.insist(statuses.settle, messages, "errored", reason)
        else:
            await self._store.insist(statuses.settle, messages, "queued", outcome.reason)
        if error:
            raise error
        if not isinstance(outcome, NotSent):
            self._forget(messages)
            self._faults.clear(PART)

    async def _announce(self, route: Route, messages: Sequence[Message]) -> None:
        notice = Batch([messages[0]._replace(enter=True)], compose.announcement(messages))
        outcome, _, error = await self._hand_over(route, notice, [])
        if not isinstance(outcome, NotSent) or self._gives_up(messages[:1], outcome):
            await self._store.insist(statuses.mark, messages, "announced", "", announced=True)
            self._forget(messages)
        if error:
            raise error

    async def _hand_over(
        self, route: Route, batch: Batch, carried: Sequence[Message]
    ) -> tuple[Outcome, Turn | None, Exception | None]:
        """What came of it, the turn that it is in, and the error that it met."""
        async with trio.open_nursery() as writes:
            handover, error = Handover(carried, batch.text, self._store, self._turns, writes), None
            try:
                outcome = await route.send(batch, handover)
            except Exception as raised:
                error, reason = raised, f"a fault in rsup: {describe(raised)}"
                outcome = Unknown(reason) if handover.committed else NotSent(reason)
        return outcome, handover.turn, error or handover.error

    async def _interrupt(self, messages: Sequence[Message]) -> bool:
        stopped = self._turns.note_interrupt()
        user_added = progress.user_added(self._turns.progress, self._monitor.seen)
        thrown_back = None
        with self._faults.contained("stopping a turn"):
            thrown_back = await self._interrupter.stop_turn(
                [typed.line for typed in stopped.typed], erase=not user_added
            )
        if thrown_back is None:
            self._turns.note_running_on()
            await self._store.insist(statuses.mark, messages, "parked", "the turn was not seen to stop", mode="parked")
        elif thrown_back and (carried := stopped.messages):
            await self._store.insist(turn_ends.tell_thrown_back, carried, f"{messages[0].sender} interrupted the turn")
        return True

    def _gives_up(self, messages: Sequence[Message], outcome: NotSent) -> bool:
        """Count a try. One bad message spares its batch: each then gets tries of its own."""
        self._not_sent[messages[0].id] += 1
        if outcome.failed and len(messages) > 1:
            self._suspects |= {message.id for message in messages}
        elif outcome.failed:
            self._failures[messages[0].id] += 1
        if self._failures[messages[0].id] < MOST_FAILURES:
            return False
        self._forget(messages)
        return True

    def _forget(self, messages: Sequence[Message]) -> None:
        for message in messages:
            del self._not_sent[message.id], self._failures[message.id]
            self._suspects.discard(message.id)
