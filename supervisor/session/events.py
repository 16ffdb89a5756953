"""Tells others what the agent is doing: its state to the store, and to the user what needs them."""

import time

import trio

from rsup.config.states import NEEDS_USER, State
from rsup.supervisor.delivery.scheduler import Scheduler
from rsup.supervisor.messages import presence, roll, upkeep
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.store import events
from rsup.supervisor.store.db import Store
from rsup.supervisor.wire import link

UNKNOWN_PATIENCE = 5.0  # a screen that is being redrawn reads as unknown for a moment


class Events:
    def __init__(self, parts: Parts, scheduler: Scheduler) -> None:
        self._parts, self._scheduler = parts, scheduler

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            for task in (self._record_states, self._record_attention, self._call_user):
                nursery.start_soon(task)

    async def _record_states(self) -> None:
        monitor, store, booted = self._parts.monitor, self._parts.store, self._parts.booted
        kind, state = booted.peer.kind, None
        while True:
            await monitor.read.until(lambda: monitor.state not in (state, State.EXITED))
            state = monitor.state
            if monitor.profile and monitor.profile.kind != kind:  # under a shell, the agent that was there last
                kind = monitor.profile.kind
                await store.insist(_update, booted.peer.id, kind=kind)
            await store.insist(_record_state, self._scheduler.peer.name, state)
            if state is not State.WORKING:
                with self._parts.faults.contained("sweeping"):
                    await store.call(upkeep.sweep_if_due)

    async def _record_attention(self) -> None:
        while True:
            await self._parts.keyboard.submitted.wait()
            await self._parts.store.insist(_update, self._scheduler.peer.id, attended_at=time.time())

    async def _call_user(self) -> None:
        monitor, output = self._parts.monitor, self._parts.output
        while True:
            state, name = monitor.state, self._scheduler.peer.name

            def changed(since: float = monitor.since) -> bool:
                return monitor.since != since

            watched = output.viewer and output.viewer.focused and not output.viewer.suspended
            if state in NEEDS_USER and not watched:
                await self._tell(f"{name} {NEEDS_USER[state]}")
            elif state is State.UNKNOWN and monitor.profile:
                await monitor.read.until(lambda: changed() or output.mail_waits)
                if not await monitor.read.until(changed, UNKNOWN_PATIENCE):
                    await self._tell(f"{name}'s screen is not recognised, so its mail waits. Run: rsup explain {name}")
            await monitor.read.until(changed)

    async def _tell(self, text: str) -> None:
        output = self._parts.output
        if output.viewer and not output.viewer.suspended:
            return output.notify(text)
        others = [peer for peer in await self._parts.store.call(roll.running) if peer.id != self._scheduler.peer.id]
        return await trio.to_thread.run_sync(presence.tell_user, self._parts.store.roster, others, text, link.PATIENCE)


def _update(store: Store, /, peer_id: str, **columns: object) -> None:
    with store.writing(durable=False):
        store.update("peers", peer_id, **columns)


def _record_state(store: Store, name: str, state: State) -> None:
    with store.writing(durable=False):
        events.record(store, name, state.value)
