"""Decides when to look at the queue: at a ring, at a change of state, and when a wait that it knows of ends."""

import time
from contextlib import ExitStack
from typing import NamedTuple

import trio

from rsup.config.states import RESTING, State
from rsup.supervisor.delivery.attempt import Delivery
from rsup.supervisor.messages import gate, survey, upkeep, watch
from rsup.supervisor.messages.gate import World
from rsup.supervisor.messages.presence import Presence
from rsup.supervisor.runtime.faults import RETRY
from rsup.supervisor.runtime.signals import Flag, Pulse
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.state.read import title_of
from rsup.supervisor.store import peers
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.peers import Peer
from rsup.supervisor.turns.tracker import START_PATIENCE

KEY_QUIET = 0.5  # after the user's last key, whose effect may not be drawn yet
EDITOR_QUIET = 2.0  # the composer may show empty before the edited draft comes back
LONGEST_SLEEP = 20.0  # while something is due at a time of day: trio's clock stops when the machine is suspended
PART = "delivering"


class Sight(NamedTuple):
    world: World
    watched: list[Peer]
    notice_at: float | None


class Scheduler:
    def __init__(self, parts: Parts) -> None:
        self.peer = parts.booted.peer
        self._parts = parts
        self._delivery = Delivery(parts.store, parts.monitor, parts.keyboard, parts.typist, parts.turns)
        self._wake, self._passed = Flag(), Pulse()
        self._begun = self._finished = 0  # passes; one is finished when it finds nothing more to type
        self._has_mail = False
        self._draft_held_since: float | None = None
        self._told_of_draft = False
        self._watching = ExitStack()
        self._watch: watch.Watch | None = None

    def wake(self) -> None:
        self._wake.set()

    async def finish_pass(self, patience: float) -> None:
        """Until everything that can go now has gone."""
        begun = self._begun
        self.wake()
        await self._passed.until(lambda: self._finished > begun, patience)

    def presence(self) -> Presence:
        parts = self._parts
        monitor, conversation, viewer = parts.monitor, parts.transcript.conversation, parts.output.viewer
        why = monitor.reading.evidence[-1].removeprefix(f"{monitor.state}: ")
        return Presence(
            monitor.state,
            monitor.since,
            draft=monitor.draft,
            hold=self._hold()[0],
            detail=why if monitor.state in (State.SHELL, State.UNKNOWN) else "",
            fault=parts.faults.summary,
            title=title_of(monitor.view, monitor.profile),
            attached=bool(viewer),
            last_key_at=parts.keyboard.typed_at,
            can_interrupt=bool(parts.typist.rules.interrupt),
            compact=parts.typist.rules.compact,
            tokens=conversation.tokens if conversation else None,
            window=conversation.window if conversation else None,
        )

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._wake_on_change)
            with self._watching:
                while True:
                    self._wake.clear()
                    self._begun += 1
                    try:
                        timeout = await self._pass()
                        self._parts.faults.clear(PART)
                    except Exception as error:
                        self._parts.faults.report(PART, error)
                        timeout = RETRY
                    if timeout is not None:
                        self._finished = self._begun
                        self._passed.fire()
                        await self._sleep(timeout)

    async def _pass(self) -> float | None:
        """Type what may go. Returns for how long nothing is due, or None to look again at once."""
        parts = self._parts
        self._has_mail = True
        sight = await parts.store.call(_look_at_store, self.peer.id, self.presence())
        world = sight.world._replace(presence=self.presence(), now=time.time())
        self.peer, self._has_mail = world.recipient, bool(world.queue)
        due = [message for message in world.queue if gate.is_ready(message, world) and not message.announced]
        if parts.output.mail_waits != bool(due):
            parts.output.mail_waits = bool(due)
            parts.monitor.read.fire()
        if self._start_watching(sight.watched):
            return None  # for what happened before the watch began
        if parts.typist.sees_stray and not self._hold()[0]:
            with parts.keyboard.holding():
                await parts.typist.erase_stray()
            return None
        if batch := gate.next_batch(world):
            await self._delivery.deliver(batch, world.recipient.notify)
            return None
        moments = [moment for moment in (gate.next_change(world), sight.notice_at) if moment]
        waits = [min(moment - time.time(), LONGEST_SLEEP) for moment in moments]
        if due:
            waits += [self._hold()[1], parts.monitor.echo_due_in]
        waits.append(self._mind_draft(len(due) if world.presence.draft and world.presence.state in RESTING else 0))
        if sight.watched and self._watch and not self._watch.follow(sight.watched):
            waits.append(watch.RETRY)
        return max(min((wait for wait in waits if wait), default=float("inf")), 0)

    def _hold(self) -> tuple[str, float]:
        """What keeps the keyboard from rsup although the composer looks free, and for how long if that is known."""
        parts, now = self._parts, time.monotonic()
        resting, stopped_at = parts.monitor.state in RESTING, parts.turns.user_stopped_at
        if parts.monitor.state in (State.SHELL, State.EXITED):
            return "", 0
        if parts.peer_line.editing:
            return "the user is writing in the peer line", 0
        if (left := stopped_at + parts.booted.settings.delivery.pause_after_esc - now) > 0 and stopped_at:
            return "the user has just stopped a turn, and may want to type", left
        if (left := parts.keyboard.typed_at + KEY_QUIET - now) > 0 or parts.keyboard.waiting:
            return "the user is typing", max(left, 0)
        if (left := parts.monitor.returned_at + EDITOR_QUIET - now) > 0:
            return "the user is back from an editor", left
        # Without status reports, an agent looks idle for a moment after Enter.
        unanswered = resting and not parts.monitor.view.report and parts.turns.user_added
        if unanswered and (left := parts.keyboard.submitted_at + START_PATIENCE - now) > 0:
            return "a turn is starting or ending", left
        if resting and parts.turns.unsettled:
            return "a turn is starting or ending", 0
        return "", 0

    def _mind_draft(self, waiting: int) -> float:
        """Tell the user, once for each draft, that mail waits behind it. Returns how long until that is due."""
        if not waiting:
            self._draft_held_since = None
            self._told_of_draft &= self._parts.monitor.draft
            return 0
        self._draft_held_since = self._draft_held_since or time.monotonic()
        left = self._draft_held_since + self._parts.booted.settings.delivery.tell_user_after - time.monotonic()
        if left <= 0 and not self._told_of_draft:
            self._told_of_draft = True
            self._parts.output.notify(
                f"{waiting} message(s) for {self.peer.name} will go in once your draft is sent or cleared"
            )
        return max(left, 0)

    def _start_watching(self, watched: list[Peer]) -> bool:
        if not watched:
            self._watching.close()
            self._watch = None
        elif not self._watch:
            self._watch = self._watching.enter_context(watch.watching(self._parts.store.roster))
            return True
        return False

    async def _sleep(self, timeout: float) -> None:
        async def wake_when_readable(fd: int) -> None:
            await trio.lowlevel.wait_readable(fd)
            self.wake()

        async with trio.open_nursery() as nursery:
            for fd in self._watch.descriptors() if self._watch else ():
                nursery.start_soon(wake_when_readable, fd)
            await self._wake.wait(timeout)
            nursery.cancel_scope.cancel()
        if self._watch:
            self._watch.reset()

    async def _wake_on_change(self) -> None:
        monitor = self._parts.monitor
        seen: object = None
        while True:
            await monitor.read.wait()
            stray = self._parts.typist.sees_stray
            now = (monitor.state, monitor.draft, self._hold()[0], stray) if self._has_mail or stray else None
            if now and now != seen:
                self.wake()
            seen = now


def _look_at_store(store: Store, peer_id: str, own: Presence) -> Sight:
    store.wait_for_writer()
    upkeep.free_abandoned(store, peer_id)
    notice_at = upkeep.tell_if_stuck(store, peer_id)
    world = survey.world_of(store, peers.get(store, peer_id), own)
    if survey.release(store, world):
        world = survey.world_of(store, world.recipient, own)
    watched = list(survey.watched_peers(store, world.queue).values())
    # An `rsup inbox` that dies with mail claimed rings no bell.
    reading = any(message.reader for message in world.queue)
    return Sight(world, watched, time.time() + RETRY if reading else notice_at)
