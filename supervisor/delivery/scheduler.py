"""Decides when to look at the queue: at a ring, at a change of state, and when a wait that it knows of ends.

It never waits for another supervisor. What does, `conditions` and `reminders`, runs beside it.
"""

import time

import trio

from rsup.supervisor.delivery.attempt import Attempts
from rsup.supervisor.delivery.conditions import Conditions
from rsup.supervisor.delivery.standing import Standing
from rsup.supervisor.messages import gate, upkeep
from rsup.supervisor.messages.gate import World
from rsup.supervisor.observe import draft
from rsup.supervisor.observe.monitor import Monitor
from rsup.supervisor.runtime.async_store import AsyncStore
from rsup.supervisor.runtime.faults import RETRY, Faults
from rsup.supervisor.runtime.own_peer import OwnPeer
from rsup.supervisor.runtime.passes import Passes, pause_until
from rsup.supervisor.runtime.signals import Pulse
from rsup.supervisor.store import lanes, peers
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.mail import Message
from rsup.supervisor.store.peers import Peer

FIRST_LENGTH = 8  # messages of each lane
RELEASE_PATIENCE = 0.3  # how long a sender's receipt waits for conditions that may hold already


class Scheduler:
    def __init__(
        self,
        me: OwnPeer,
        attempts: Attempts,
        conditions: Conditions,
        standing: Standing,
        store: AsyncStore,
        monitor: Monitor,
        faults: Faults,
    ) -> None:
        self.due = False  # some message waits for nothing but the agent
        self.changed = Pulse(monitor.changed)  # that, or the snapshot
        self._me, self._attempts, self._conditions, self._standing = me, attempts, conditions, standing
        self._store, self._monitor = store, monitor
        self._passes = Passes("delivering", faults, self._pass)
        self._has_mail = self._has_held_mail = False

    def wake(self) -> None:
        self._passes.wake()

    async def deliver_now(self, patience: float) -> None:
        """Until everything that can go now has gone."""
        with trio.move_on_after(patience):
            await self._passes.finish(patience)
            if self._has_held_mail:
                await self._conditions.finish(RELEASE_PATIENCE)
                await self._passes.finish(patience)

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._wake_on_change)
            await self._passes.run()

    async def _pass(self) -> float | None:
        self._has_mail = True
        world = await self._read_world()
        queue = world.queue
        self._has_mail = bool(queue)
        self._conditions.follow(self._has_held_mail)
        self.due = any(gate.is_ready(message, world) and not message.announced for message in queue)
        self._monitor.note_mail(self.due)
        self.changed.fire()
        pauses = [pause_until(gate.next_change(world), world.now)]
        if batch := gate.next_batch(world):
            self.due = False  # or rsup's own text would count as a draft that holds mail up
            if await self._attempts.deliver(batch, world.recipient.notify):
                return None
            self.due = True
            pauses.append(RETRY)
        if any(message.reader for message in queue):  # an `rsup inbox` that dies with mail claimed rings no bell
            pauses.append(RETRY)
        if self.due and (hold := self._standing.hold()) and hold.seconds:
            pauses.append(hold.seconds)
        if self.due and (echo_due_in := draft.echo_due_in(self._monitor.seen, trio.current_time())):
            pauses.append(echo_due_in)
        if self.due and (rest_due_in := self._standing.rest_due_in()):
            pauses.append(rest_due_in)
        return min(pauses)

    async def _read_world(self) -> World:
        """With no more of the queue than can go in now, so that a long one costs no more than a short one."""
        length = FIRST_LENGTH
        while True:
            self._me.record, queue, self._has_held_mail, now = await self._store.call(_read_front, self._me.id, length)
            world = World(self._me.record, self._standing.presence(), queue, {}, now)
            if len(gate.next_batch(world)) < length:
                return world
            length *= 8

    async def _wake_on_change(self) -> None:
        before: object = None
        while True:
            await self._standing.changed.wait()
            now = self._standing.what_the_gate_sees() if self._has_mail else None
            if now and now != before:
                self.wake()
            before = now


def _read_front(store: Store, peer_id: str, length: int) -> tuple[Peer, list[Message], bool, float]:
    """The peer, the front of its queue, whether any of its mail has conditions, and the time of this look."""
    store.wait_for_writer()
    upkeep.free_abandoned(store, peer_id)
    now = time.time()
    # Held mail first: what is released between the two looks is then in one of them.
    has_held = lanes.has_held(store, peer_id)
    return peers.get(store, peer_id), lanes.front(store, peer_id, now, length), has_held, now
