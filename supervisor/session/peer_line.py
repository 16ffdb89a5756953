"""Feeds the user's keys to the router, and does what it asks: pass keys on, send a message, or move the terminal."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property

import trio

from rsup.config import paths
from rsup.config.schema import ConfigError
from rsup.config.settings import Run
from rsup.config.states import NEEDS_USER, State
from rsup.supervisor.errors import RsupError
from rsup.supervisor.keyboard.actions import Action, Command, Effect, Passed, Send, Typed
from rsup.supervisor.keyboard.router import Router
from rsup.supervisor.observe.monitor import Monitor
from rsup.supervisor.pty.input import Input
from rsup.supervisor.pty.output import Output
from rsup.supervisor.requests import looking, sending
from rsup.supervisor.requests.context import Context
from rsup.supervisor.runtime.faults import Faults
from rsup.supervisor.runtime.signals import Flag
from rsup.supervisor.store import peers
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.peers import Peer
from rsup.supervisor.wire.lines import Json
from rsup.vt.status import SUPPORTED

OPENS_IN = frozenset({State.IDLE, State.WORKING, State.COMPACTING, State.FAILED, State.PAUSED})
SEQUENCE_TIME = 0.05  # for the rest of an unfinished key
NOTE_TIME = 2.0
REFRESH = 0.5  # of the peers' states, while the line is open


class PeerLine:
    def __init__(
        self,
        run: Run,
        roster: paths.Roster,
        peer: Peer,
        output: Output,
        monitor: Monitor,
        keyboard: Input,
        faults: Faults,
    ) -> None:
        self.leave: Callable[[str | None], None] = lambda switch_to: None
        self._run, self._roster, self._peer = run, roster, peer
        self._output, self._monitor, self._keyboard, self._faults = output, monitor, keyboard, faults
        self._router = Router(run.prefix_key, run.peer_mode)
        self._states: dict[str, str] = {}
        self._errands: list[Send | Command] = []
        self._active, self._errand_due = Flag(), Flag()
        self._shown = False
        output.own_line = lambda: self._router.line(output.emulator.columns, self) if self._shown else None

    @property
    def editing(self) -> bool:
        return self._router.editing

    def can_open(self) -> bool:
        keyboard, monitor = self._keyboard, self._monitor
        if any(key.effect is Effect.INSERT for key in keyboard.waiting):
            return False
        if not keyboard.held:  # or else the text in the composer is rsup's, and about to go
            monitor.look()
        in_composer = monitor.reading.composer is not None or not (monitor.profile and monitor.profile.screen)
        return monitor.state in OPENS_IN and in_composer and (keyboard.held or not monitor.draft)

    def peers(self) -> Sequence[tuple[str, str]]:
        return list(self._states.items()) or [(name, "") for name in self._names() if name != self._peer.name]

    def is_address(self, word: str) -> bool:
        return word in ("all", "me", "user") or word in self._names() or word in paths.profile_files()

    def feed(self, keys: bytes) -> None:
        if key := self._router.plain_key(keys):
            return self._keyboard.press((key,))
        was_editing = self._router.editing
        try:
            actions = self._router.feed(keys, self)
        except Exception as error:
            self._faults.report("routing keys", error)
            self.reset()
            actions = [Typed(keys, Effect.INSERT)]
        return self._act(actions, was_editing)

    def reset(self) -> None:
        """For a new terminal."""
        self._router, self._shown = Router(self._run.prefix_key, self._run.peer_mode), False

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_time)
            while True:
                await self._errand_due.wait(REFRESH if self.editing else float("inf"))
                while self._errands:
                    errand = self._errands.pop(0)
                    await (self._send(errand) if isinstance(errand, Send) else self._move(errand))
                self._states = {row["name"]: row["state"] for row in await self._others()} if self.editing else {}
                self._output.redraw()

    async def _keep_time(self) -> None:
        while True:
            noted = self._shown and not self.editing
            with trio.move_on_after(SEQUENCE_TIME if self._router.waiting else NOTE_TIME if noted else float("inf")):
                await self._active.wait()
                continue
            if self._router.waiting:
                self._act(self._router.flush(self), self.editing)
            else:
                self._router.dismiss()
                self._act([], False)

    def _act(self, actions: Sequence[Action], was_editing: bool) -> None:
        keys: list[Typed] = []
        for action in (*actions, None):
            if isinstance(action, Typed):
                keys.append(action)
                continue
            if keys:
                self._keyboard.press(keys, late=was_editing)
                keys = []
            if isinstance(action, Passed):
                self._pass(action)
            elif action:
                self._errands.append(action)
                self._errand_due.set()
        if self._shown or self.editing:
            if self.editing and not was_editing:
                self._errand_due.set()
            self._shown = self.editing or self._router.line(self._output.emulator.columns, self) is not None
            self._output.redraw()
            self._monitor.read.fire()  # the line holds the mail, and may just have closed
            self._active.set()
        elif self._router.waiting:
            self._active.set()

    def _pass(self, action: Passed) -> None:
        if action.focus is not None and self._output.viewer:
            self._output.viewer.focused = action.focus
        if action.data not in (SUPPORTED, SUPPORTED[:-2] + b"\a"):  # rsup has given that answer already
            self._output.to_agent.write(action.data)

    async def _send(self, errand: Send) -> None:
        body = errand.text.encode(errors="surrogateescape")
        try:
            [answer] = await self._ask(lambda context: list(sending.send(context, body=body, target=errand.address)))
            actions = self._router.sent(" ".join(map(_note, answer["receipts"])), self)
        except (RsupError, ConfigError, OSError) as error:
            actions = self._router.failed(str(error), self)
        self._act(actions, True)

    async def _move(self, command: Command) -> None:
        if command.name == "detach":
            return self.leave(None)
        if target := _destination(command, self._peer.name, await self._others()):
            return self.leave(target)
        missing = {"needy": "no agent needs you", "switch": f"no other running agent is named {command.target}"}
        self._router.show(f"[{missing.get(command.name, 'no other agent is running')}]")
        self._shown = True
        return self._act([], False)

    async def _others(self) -> list[Json]:
        with self._faults.contained("listing the peers"):
            rows: list[Json] = await self._ask(looking.list_peers)
            self._peer = self._peer._replace(name=next((row["name"] for row in rows if row["self"]), self._peer.name))
            return [row for row in rows if not row["self"]]
        return []

    async def _ask(self, request: Callable[[Context], list[Json]]) -> list[Json]:
        def serve() -> list[Json]:
            with Store(self._roster, or_newer=True) as store:
                return request(Context(store, peers.get(store, self._peer.id), os.getcwd(), at_keyboard=True))

        return await trio.to_thread.run_sync(serve, abandon_on_cancel=True)

    @cached_property
    def _reader(self) -> Store:
        """The router needs the names between two keys. Reading them takes no lock, so it can be done in the loop."""
        return Store(self._roster, or_newer=True)

    def _names(self) -> list[str]:
        with self._faults.contained("listing the peers"):
            return sorted(peers.names(self._reader))
        return []


def _note(receipt: Json) -> str:
    if receipt["status"] == "queued":
        return f"[queued for #{receipt['to']}: {receipt['reason']}]"
    if receipt["status"] in ("claimed", "sent", "delivered"):
        return f"[sent to #{receipt['to']}]"
    return f"[error: #{receipt['to']}: {receipt['reason']}]"


def _destination(command: Command, own_name: str, others: Sequence[Json]) -> str | None:
    running = [row for row in others if row["socket"] and row["answering"]]
    if command.name == "switch":
        return next((row["name"] for row in running if command.target in (row["name"], *row["aliases"])), None)
    if command.name == "needy":
        needy = [row for row in running if row["state"] in NEEDS_USER]
        return min(needy, key=lambda row: (row["state"] != State.PROMPT, row["since"]))["name"] if needy else None
    # The ring of names, starting after this one.
    ring = sorted(
        (row["name"] for row in running),
        key=lambda name: ((len(name), name) < (len(own_name), own_name), len(name), name),
    )
    return ring[0 if command.name == "next" else -1] if ring else None
