"""Tells others what the agent is doing: its state to the store, and to the user what needs them."""

import time

import trio

from rsup.config.states import NEEDS_USER, State
from rsup.supervisor.delivery.scheduler import Courier
from rsup.supervisor.messages import presence, roll, upkeep
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.store import events
from rsup.supervisor.store.db import Store
from rsup.supervisor.wire import link

UNKNOWN_PATIENCE = 5.0  # a screen that is being redrawn reads as unknown for a moment


class Herald:
    def __init__(self, parts: Parts, courier: Courier) -> None:
        self._parts, self._courier = parts, courier

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            for task in (self._record_states, self._record_attention, self._call_user):
                nursery.start_soon(task)

    async def _record_states(self) -> None:
        observer, ledger, booted = self._parts.observer, self._parts.ledger, self._parts.booted
        kind, state = booted.peer.kind, None
        while True:
            await observer.read.until(lambda: observer.state not in (state, State.EXITED))
            state = observer.state
            if observer.profile and observer.profile.kind != kind:  # under a shell, the agent that was there last
                kind = observer.profile.kind
                await ledger.insist(_update, booted.peer.id, kind=kind)
            await ledger.insist(_record_state, self._courier.peer.name, state)
            if state is not State.WORKING:
                with self._parts.faults.contained("sweeping"):
                    await ledger.call(upkeep.sweep_if_due)

    async def _record_attention(self) -> None:
        while True:
            await self._parts.keyboard.submitted.wait()
            await self._parts.ledger.insist(_update, self._courier.peer.id, attended_at=time.time())

    async def _call_user(self) -> None:
        observer, display = self._parts.observer, self._parts.display
        while True:
            state, name = observer.state, self._courier.peer.name

            def changed(since: float = observer.since) -> bool:
                return observer.since != since

            watched = display.viewer and display.viewer.focused and not display.viewer.suspended
            if state in NEEDS_USER and not watched:
                await self._tell(f"{name} {NEEDS_USER[state]}")
            elif state is State.UNKNOWN and observer.profile:
                await observer.read.until(lambda: changed() or display.mail_waits)
                if not await observer.read.until(changed, UNKNOWN_PATIENCE):
                    await self._tell(f"{name}'s screen is not recognised, so its mail waits. Run: rsup explain {name}")
            await observer.read.until(changed)

    async def _tell(self, text: str) -> None:
        display = self._parts.display
        if display.viewer and not display.viewer.suspended:
            return display.notify(text)
        others = [peer for peer in await self._parts.ledger.call(roll.running) if peer.id != self._courier.peer.id]
        return await trio.to_thread.run_sync(presence.tell_user, self._parts.ledger.roster, others, text, link.PATIENCE)


def _update(store: Store, /, peer_id: str, **columns: object) -> None:
    with store.writing(durable=False):
        store.update("peers", peer_id, **columns)


def _record_state(store: Store, name: str, state: State) -> None:
    with store.writing(durable=False):
        events.record(store, name, state.value)
