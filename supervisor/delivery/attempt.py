"""One delivery, from the claim to a final status. A message that may have reached the model is never typed again."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from rsup.config.states import RESTING, State
from rsup.supervisor import steps
from rsup.supervisor.delivery.typed import Job, Leftover, Typist
from rsup.supervisor.errors import StoreError
from rsup.supervisor.messages import compose, notices, turn_ends
from rsup.supervisor.observe.monitor import Monitor
from rsup.supervisor.pty.input import Input
from rsup.supervisor.runtime.async_store import AsyncStore
from rsup.supervisor.store import mail, turns
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.mail import Message, Status
from rsup.supervisor.store.turns import Turn
from rsup.supervisor.turns.tracker import TurnTracker

IN_A_TURN = (State.WORKING, State.PAUSED)
NO_COMPOSER = (State.PROMPT, State.UNKNOWN)
MOST_FAILED_LOOKS = 3
OPENS_POPUP = re.compile(r"(?<!\S)[@$]\S*\Z")  # Enter would pick a completion; a space closes the list


class Delivery:
    def __init__(
        self, store: AsyncStore, monitor: Monitor, keyboard: Input, typist: Typist, turns: TurnTracker
    ) -> None:
        self._store, self._monitor, self._keyboard, self._typist, self._turns = (
            store,
            monitor,
            keyboard,
            typist,
            turns,
        )
        self._failed_looks = Counter[str]()

    async def deliver(self, batch: Sequence[Message], notify: bool) -> None:
        """With `notify`, type only a notice, and leave the messages for the agent to fetch."""
        with self._keyboard.holding():
            if batch[0].mode == "interrupt" and self._turns.running:
                await self._interrupt(batch)  # once the turn has ended, the gate lets the batch through again
            elif notify and batch[0].kind not in mail.KEYBOARD_KINDS:
                await self._announce(batch)
            elif claim := await self._store.call(compose.claim, batch, self._typist.rules):
                steps.reached("claimed")
                await self._type(*claim)

    async def _type(self, batch: Sequence[Message], text: str) -> None:
        job, typist = self._job(batch[0], text), self._typist
        if await typist.paste(job):
            if not batch[0].enter:
                return await self._store.insist(_settle, batch, "delivered", "left in the composer")
            try:
                # Record first, so that a crash cannot cause a second copy. Look last, because the store may be slow.
                await self._store.call(_settle, batch, "sent")
            except StoreError:
                await self._take_back(batch, "the store could not be written")
                raise
            steps.reached("sent")
            if await typist.press_enter(job):
                steering = await typist.steering_hit_dialog()
                return await (self._recover_steer(batch) if steering else self._confirm(batch, job))
        return await self._take_back(batch, "")

    async def _confirm(self, batch: Sequence[Message], job: Job) -> None:
        steps.reached("entered")
        if job.blind and self._monitor.state is State.PROMPT:
            self._keyboard.release()
            return await self._store.insist(_settle, batch, "timed_out", "forced: it was typed into a dialog")
        turn = self._turns.carry(batch, job.text, self._typist.entered_at)
        taken = await self._typist.wait_until_taken(job)
        self._keyboard.release()
        self._failed_looks.clear()
        if taken:
            reason = "forced: the screen changed after Enter" if job.blind else ""
            return await self._store.insist(_confirmed, batch, turn, reason)
        reason = "Enter was pressed, but the agent was not seen to take it"
        return await self._store.insist(_settle, batch, "timed_out", reason)

    async def _recover_steer(self, batch: Sequence[Message]) -> None:
        """If the text is still in the composer once the dialog has closed, the model never had it."""
        left, cause = await self._typist.take_back(submitted=True), "a dialog opened as it was submitted"
        self._keyboard.release()
        statuses: list[Status] = ["claimed", "queued"] if left is Leftover.GONE else ["timed_out"]
        for status in statuses:
            await self._store.insist(_settle, batch, status, cause)

    async def _take_back(self, batch: Sequence[Message], cause: str) -> None:
        state = self._monitor.state
        if not cause:
            cause = (
                "the composer did not show it as typed"
                if state in self._states(batch[0])
                else f"the state became {state}"
            )
            self._failed_looks[batch[0].id] += state in self._states(batch[0]) and self._typist.has_typed
            await self._store.insist(_settle, batch, "claimed", f"{cause}; Enter was not pressed")
        left = await self._typist.take_back()
        self._keyboard.release()
        if left is Leftover.MIXED:
            await self._store.insist(
                _settle, batch, "timed_out", "it was left in the composer, for the user to send or delete"
            )
        elif self._failed_looks[batch[0].id] >= MOST_FAILED_LOOKS:
            await self._store.insist(_settle, batch, "errored", f"{cause}; see `rsup explain {batch[0].recipient}`")
        else:
            await self._store.insist(_settle, batch, "queued", cause)

    async def _interrupt(self, batch: Sequence[Message]) -> None:
        carried = self._turns.note_interrupt()
        thrown_back = await self._typist.interrupt(erase=not self._turns.user_added)
        if thrown_back is None:
            self._turns.note_running_on()
            self._keyboard.release()
            await self._store.insist(_mark, batch, "parked", "the turn was not seen to stop", mode="parked")
        elif thrown_back and carried:
            self._keyboard.release()
            await self._store.insist(turn_ends.tell_thrown_back, carried, f"{batch[0].sender} interrupted the turn")

    async def _announce(self, batch: Sequence[Message]) -> None:
        job = self._job(batch[0], compose.announcement(batch))
        if await self._typist.paste(job) and await self._typist.press_enter(job):
            self._turns.carry([], job.text, self._typist.entered_at)
            await self._typist.wait_until_taken(job)
        else:
            self._failed_looks[batch[0].id] += self._monitor.state in job.states and self._typist.has_typed
            await self._typist.take_back()
            if self._failed_looks[batch[0].id] < MOST_FAILED_LOOKS:
                return
        self._keyboard.release()
        await self._store.insist(_mark, batch, "announced", "", announced=True)

    def _job(self, message: Message, text: str) -> Job:
        blind = message.force and self._monitor.state in NO_COMPOSER
        states = [*self._states(message), *(NO_COMPOSER if blind else ())]
        raw = message.kind in mail.KEYBOARD_KINDS
        return Job(text + " " * bool(raw and OPENS_POPUP.search(text)), states, raw, blind)

    def _states(self, message: Message) -> list[State]:
        return [*RESTING, *(() if message.mode == "parked" else IN_A_TURN)]


def _settle(store: Store, /, batch: Sequence[Message], status: Status, reason: str = "", **columns: Any) -> None:
    with store.writing():
        for message in (mail.get(store, each.id) for each in batch):
            if message.status == status:
                mail.change(store, message, "held", reason, reason=reason)
            elif status == "queued":
                mail.advance(store, message, status, reason, path=None, file=None)
            elif status in mail.NEXT_STATUSES:
                mail.advance(store, message, status, reason)
            else:
                notices.finish(store, message, status, reason, **columns)


def _confirmed(store: Store, batch: Sequence[Message], turn: Turn, reason: str) -> None:
    with store.writing(durable=False):  # if a power cut loses this, it is `sent`, and still not typed again
        if not turns.get(store, turn.id):
            turns.save(store, turn)
        _settle(store, batch, "delivered", reason, turn_id=turn.id)
    notices.forward_replies(store)  # a quick turn is over already


def _mark(store: Store, /, batch: Sequence[Message], what: str, detail: str, **columns: Any) -> None:
    with store.writing():
        for message in (mail.get(store, each.id) for each in batch):
            if message.status == "queued":
                mail.change(store, message, what, detail, **columns)
