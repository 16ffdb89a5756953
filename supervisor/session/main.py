"""One supervisor's life: its tasks from the agent's start to its end, and then the record of that end."""

import gc
import os
import signal
from contextlib import suppress

import trio

from rsup.supervisor.delivery.scheduler import Scheduler
from rsup.supervisor.errors import StoreError
from rsup.supervisor.messages import roll
from rsup.supervisor.session.attachment import Attachment
from rsup.supervisor.session.boot import Booted
from rsup.supervisor.session.door_server import DoorServer
from rsup.supervisor.session.early_relay import EarlyRelay
from rsup.supervisor.session.events import Events
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.session.socket_server import SocketServer
from rsup.supervisor.store import locks, peers
from rsup.supervisor.store.db import Store

LAST_RECORDS_TIME = 0.5


def run(booted: Booted, early: EarlyRelay | None) -> None:
    gc.freeze()  # a full collection would otherwise walk every loaded module, and hold up a key for that long
    trio.run(Session(booted).run, early)


class Session:
    def __init__(self, booted: Booted) -> None:
        self._booted = booted

    async def run(self, early: EarlyRelay | None) -> None:
        booted = self._booted
        self._parts = parts = Parts(booted)
        self._scheduler = scheduler = Scheduler(parts)
        self._attachment = attachment = Attachment(parts, scheduler)
        self._server = server = SocketServer(parts, scheduler, attachment)
        door_server = DoorServer(booted.order.roster, booted.peer.id, booted.listeners.door_bell, parts.faults)
        relay = {
            "relaying output": parts.output.run,
            "relaying keys": parts.output.to_agent.run,
            "passing held keys": parts.keyboard.run,
            "reading the screen": parts.monitor.run,
            "the peer line": parts.peer_line.run,
            "the socket": server.run,
            "the door": door_server.run,
            "the bell": self._answer_bell,
            "signals": self._end_on_signal,
        }
        records = {
            "delivering": scheduler.run,
            "following turns": parts.turns.run,
            "events": Events(parts, scheduler).run,
        }
        async with trio.open_nursery() as nursery:
            if early:
                early.stop()
                nursery.start_soon(attachment.serve, attachment.attach_first(early), early.unhandled)
            parts.output.dirty.set()
            for name, task in relay.items():
                nursery.start_soon(parts.faults.keep_running, name, task)
            async with trio.open_nursery() as recorders:
                for name, task in records.items():
                    recorders.start_soon(parts.faults.keep_running, name, task)
                status = await self._wait_for_exit()
                server.closing = door_server.closing = True
                await scheduler.finish_pass(LAST_RECORDS_TIME)
                await parts.monitor.read.until(lambda: not parts.turns.recording, LAST_RECORDS_TIME)
                recorders.cancel_scope.cancel()
            with parts.faults.contained("closing"):
                with suppress(StoreError):
                    await parts.transcript.read()  # the conversation may have changed since the last turn
                await parts.store.call(_bury, booted.peer.id, self._cause(status))
            locks.unlock(booted.life)  # a stopped client may keep this process waiting, but the name is free
            parts.output.close()
            await attachment.part(status)
            os._exit(0)  # threads that serve the door may be blocked for good

    async def _wait_for_exit(self) -> int:
        agent, output = self._booted.agent, self._parts.output
        while agent.status is None:
            if not agent.next_news():
                await trio.lowlevel.wait_readable(agent.news)
            elif agent.stopped:
                self._attachment.suspend()
            output.dirty.set()
        output.drain()
        self._parts.monitor.look()
        return agent.status

    def _cause(self, status: int) -> str:
        """With the last words of an agent that failed to start where nobody could read them."""
        if status < 0:
            return f"the agent was ended by signal {-status}"
        monitor = self._parts.monitor
        unseen = status and not self._parts.output.viewer and not monitor.starts
        words = " ".join([line.strip() for line in monitor.view.lines if line.strip()][-2:]) if unseen else ""
        return f"the agent exited with status {status}" + (f": {words[:200]}" if words else "")

    async def _answer_bell(self) -> None:
        bell = self._booted.listeners.bell
        while True:
            await trio.lowlevel.wait_readable(bell)
            bell.drain()
            self._scheduler.wake()
            self._server.rebind_if_deleted()

    async def _end_on_signal(self) -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGHUP, signal.SIGINT) as signals:
            async for _ in signals:
                self._booted.agent.hang_up()


def _bury(store: Store, peer_id: str, cause: str) -> None:
    roll.bury(store, peers.get(store, peer_id), cause)
