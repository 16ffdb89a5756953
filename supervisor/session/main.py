"""One supervisor's life: its tasks from the agent's start to its end, and then the record of that end."""

import gc
import os
import signal
from contextlib import suppress

import trio

from rsup.supervisor.delivery.scheduler import Courier
from rsup.supervisor.errors import StoreError
from rsup.supervisor.messages import roll
from rsup.supervisor.session.attachment import Seat
from rsup.supervisor.session.boot import Booted
from rsup.supervisor.session.door_server import Doorman
from rsup.supervisor.session.early_relay import HeadStart
from rsup.supervisor.session.events import Herald
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.session.socket_server import Server
from rsup.supervisor.store import locks, peers
from rsup.supervisor.store.db import Store

LAST_RECORDS_TIME = 0.5


def run(booted: Booted, early: HeadStart | None) -> None:
    gc.freeze()  # a full collection would otherwise walk every loaded module, and hold up a key for that long
    trio.run(Session(booted).run, early)


class Session:
    def __init__(self, booted: Booted) -> None:
        self._booted = booted

    async def run(self, early: HeadStart | None) -> None:
        booted = self._booted
        self._parts = parts = Parts(booted)
        self._courier = courier = Courier(parts)
        self._seat = seat = Seat(parts, courier)
        self._server = server = Server(parts, courier, seat)
        doorman = Doorman(booted.order.roster, booted.peer.id, booted.ears.door_bell, parts.faults)
        relay = {
            "relaying output": parts.display.run,
            "relaying keys": parts.display.to_agent.run,
            "passing held keys": parts.keyboard.run,
            "reading the screen": parts.observer.run,
            "the peer line": parts.peer_mode.run,
            "the socket": server.run,
            "the door": doorman.run,
            "the bell": self._answer_bell,
            "signals": self._end_on_signal,
        }
        records = {"delivering": courier.run, "following turns": parts.turns.run, "events": Herald(parts, courier).run}
        async with trio.open_nursery() as nursery:
            if early:
                early.stop()
                nursery.start_soon(seat.serve, seat.seat_first(early), early.unhandled)
            parts.display.dirty.set()
            for name, task in relay.items():
                nursery.start_soon(parts.faults.keep_running, name, task)
            async with trio.open_nursery() as recorders:
                for name, task in records.items():
                    recorders.start_soon(parts.faults.keep_running, name, task)
                status = await self._wait_for_exit()
                server.closing = doorman.closing = True
                await courier.finish_pass(LAST_RECORDS_TIME)
                await parts.observer.read.until(lambda: not parts.turns.recording, LAST_RECORDS_TIME)
                recorders.cancel_scope.cancel()
            with parts.faults.contained("closing"):
                with suppress(StoreError):
                    await parts.follower.read()  # the conversation may have changed since the last turn
                await parts.ledger.call(_bury, booted.peer.id, self._cause(status))
            locks.unlock(booted.life)  # a stopped client may keep this process waiting, but the name is free
            parts.display.close()
            await seat.part(status)
            os._exit(0)  # threads that serve the door may be blocked for good

    async def _wait_for_exit(self) -> int:
        agent, display = self._booted.agent, self._parts.display
        while agent.status is None:
            if not agent.next_news():
                await trio.lowlevel.wait_readable(agent.news)
            elif agent.stopped:
                self._seat.suspend()
            display.dirty.set()
        display.drain()
        self._parts.observer.look()
        return agent.status

    def _cause(self, status: int) -> str:
        """With the last words of an agent that failed to start where nobody could read them."""
        if status < 0:
            return f"the agent was ended by signal {-status}"
        observer = self._parts.observer
        unseen = status and not self._parts.display.viewer and not observer.starts
        words = " ".join([line.strip() for line in observer.view.lines if line.strip()][-2:]) if unseen else ""
        return f"the agent exited with status {status}" + (f": {words[:200]}" if words else "")

    async def _answer_bell(self) -> None:
        bell = self._booted.ears.bell
        while True:
            await trio.lowlevel.wait_readable(bell)
            bell.drain()
            self._courier.wake()
            self._server.rebind_if_deleted()

    async def _end_on_signal(self) -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGHUP, signal.SIGINT) as signals:
            async for _ in signals:
                self._booted.agent.hang_up()


def _bury(store: Store, peer_id: str, cause: str) -> None:
    roll.bury(store, peers.get(store, peer_id), cause)
