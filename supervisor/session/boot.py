"""A supervisor's first moments: take a name, start the agent, and only then load trio and pyte."""

import os
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from rsup.config import paths, profile, settings
from rsup.config.paths import PeerFiles, make_private
from rsup.config.profile import Profile
from rsup.config.schema import ConfigError
from rsup.config.settings import Settings
from rsup.supervisor import identity
from rsup.supervisor.errors import RsupError, StoreError, UsageError
from rsup.supervisor.launch import plan
from rsup.supervisor.messages import naming, roll
from rsup.supervisor.observe import foreground
from rsup.supervisor.pty.process import Agent
from rsup.supervisor.pty.size import DETACHED_SIZE
from rsup.supervisor.session import early_relay
from rsup.supervisor.session.spawn import Order
from rsup.supervisor.store import bells, locks, peers
from rsup.supervisor.store.db import Store, new_id
from rsup.supervisor.store.peers import Peer
from rsup.supervisor.wire import lines, link
from rsup.vt.text import printable

SESSION = "rsup.supervisor.session.main"  # the rest of the supervisor, which takes as long to load as all before it


class Listeners(NamedTuple):
    """Open before anyone can learn the name, so that early callers wait and are not turned away."""

    listener: socket.socket
    bell: bells.Bell
    door_bell: bells.Bell


class Booted(NamedTuple):
    order: Order
    settings: Settings
    profile: Profile | None
    store: Store
    peer: Peer
    files: PeerFiles
    life: int  # the lock that it holds while it runs
    listeners: Listeners
    env: dict[str, str]
    agent: Agent
    launched_at: float


def boot(order: Order, connection: socket.socket, inherited: list[int]) -> None:
    sys.setswitchinterval(0.001)  # a busy thread must not hold up a key for the default 5 ms
    try:
        booted = _prepare(order, inherited)
    except (RsupError, ConfigError, OSError) as error:
        connection.sendall(
            lines.encode(lines.refusal(error if isinstance(error, RsupError) else RsupError(str(error))))
        )
        return
    with suppress(StoreError), booted.store.writing(durable=False):
        peers.update(booted.store, booted.peer.id, pid=booted.agent.pid)
    with suppress(ConnectionError):
        connection.sendall(lines.encode({"ok": True, "name": booted.peer.name}))
    early = early_relay.EarlyRelay(booted.agent, connection) if order.terminal else None
    import_module(SESSION).run(booted, early)


def _prepare(order: Order, inherited: list[int]) -> Booted:
    if not order.terminal:
        import_module(SESSION)  # first, since an agent waits only briefly for answers, and no terminal will give them
    chosen_settings, chosen_profile = settings.load(), _profile(order)
    if order.record:
        Path(order.record).touch(0o600)
    store = Store(order.roster)
    with store.writing():
        peer = _rejoin(store, order.resume) if order.resume else _join(store, order, chosen_profile, chosen_settings)
        files = order.roster.files(peer.id)
        for folder in (files.door, files.staged):
            make_private(folder)
        life = locks.hold_for_life(files.lock)
        listeners = Listeners(listen(files), bells.Bell(files.bell), bells.Bell(files.door / "bell"))
    try:
        env = {**os.environ, "RSUP_NAME": peer.name, "RSUP_DOOR": str(files.door), "RSUP_DB": str(order.roster.store)}
        if not order.terminal and env.get("TERM", "dumb") == "dumb":
            env["TERM"] = "xterm-256color"
        resume = (peer.conversation or "") if order.resume else None
        launch = plan.prepare(chosen_profile, order.argv, env, Path.cwd(), peer.name, files, resume)
        for warning in launch.warnings:
            print(f"rsup: {printable(warning)}", file=sys.stderr, flush=True)
        size = tuple(order.terminal["size"]) if order.terminal else DETACHED_SIZE
        launched_at = time.time()
        agent = Agent(launch.argv, launch.env, files.door, size, order.terminal, inherited)
    except Exception as error:
        roll.bury(store, peer, f"it could not be started: {error}")
        raise
    _let_go_of_terminal(files, inherited)
    return Booted(
        order, chosen_settings, chosen_profile, store, peer, files, life, listeners, launch.env, agent, launched_at
    )


def listen(files: PeerFiles) -> socket.socket:
    """Only the holder of the peer's lock calls this, so a socket that is already there is stale."""
    files.socket.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with link.address(files.socket) as name:
        listener.bind(name)
    files.socket.chmod(0o600)
    listener.listen(128)
    listener.setblocking(False)
    return listener


def _profile(order: Order) -> Profile | None:
    kinds = paths.profile_files()
    if order.kind and order.kind not in kinds:
        raise UsageError(f"no profile for {order.kind}; there are: {', '.join(kinds)}")
    if order.kind or identity.program(order.argv) in kinds:
        return profile.load(order.kind or identity.program(order.argv))
    return foreground.profile_of(order.argv, profile.load_all())


def _join(store: Store, order: Order, chosen: Profile | None, chosen_settings: Settings) -> Peer:
    kind, now, cwd = chosen.kind if chosen else identity.program(order.argv).lower(), time.time(), os.getcwd()
    project = paths.project_of(Path(cwd))
    peer = Peer(
        *(
            new_id("peer"),
            order.name or "",
            "agent",
            kind,
            order.channel or paths.channel_of(project),
            str(project),
            cwd,
        ),
        started_at=now,
        attended_at=now,
        supervisor_pid=os.getpid(),
        notify=order.notify or chosen_settings.run.notify,
        command={"argv": order.argv, "kind": order.kind, "cwd": cwd},
    )
    return naming.join(store, peer, chosen.prefix if chosen else naming.prefix_of(kind))


def _rejoin(store: Store, peer_id: str) -> Peer:
    peer = roll.checked(store, peers.get(store, peer_id))
    if peer.running or peers.names(store).get(peer.name) != peer.id:
        raise RsupError(f"{peer.name} is already running")
    peers.update(store, peer.id, ended_at=None, supervisor_pid=os.getpid(), attended_at=time.time())
    return peers.get(store, peer.id)


def _let_go_of_terminal(files: PeerFiles, inherited: list[int]) -> None:
    """From here on, what this process prints goes to its log."""
    nothing, log = os.open(os.devnull, os.O_RDWR), os.open(files.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    for source, fd in ((nothing, 0), (nothing, 1), (log, 2)):
        os.dup2(source, fd)
    for fd in (nothing, log, *inherited):
        os.close(fd)
