"""Peers and their names. A peer has a permanent id; a name is a label that can move or be reused."""

import time
from typing import Any, Literal, NamedTuple

from rsup.supervisor.store.db import Store

USER = "user"


class Peer(NamedTuple):
    id: str
    name: str  # the name that it sends under; `names` lists those that reach it
    role: Literal["agent", "registered", "user"]
    kind: str
    channel: str
    project: str
    cwd: str
    started_at: float
    attended_at: float  # when the user last spoke to it
    ended_at: float | None = None
    pid: int | None = None
    supervisor_pid: int | None = None
    anchor: str | None = None  # the process that registered it
    notify: bool = False
    command: dict[str, Any] | None = None  # what `rsup resume` starts
    conversation: str | None = None

    @property
    def running(self) -> bool:
        return self.role == "agent" and self.ended_at is None


def get(store: Store, peer_id: str) -> Peer:
    return store.select(Peer, "peers WHERE id = ?", peer_id)[0]


def find(store: Store, peer_id: str) -> Peer | None:
    return next(iter(store.select(Peer, "peers WHERE id = ?", peer_id)), None)


def add(store: Store, peer: Peer) -> None:
    store.insert("peers", **peer._asdict())


def update(store: Store, peer_id: str, **columns: object) -> None:
    store.update("peers", peer_id, **columns)


def holder(store: Store, name: str) -> Peer | None:
    found = store.select(Peer, "peers WHERE id = (SELECT peer_id FROM names WHERE name = ?)", name)
    return found[0] if found else None


def named(store: Store) -> list[Peer]:
    """Every peer that some name reaches."""
    return store.select(Peer, "peers WHERE id IN (SELECT peer_id FROM names) ORDER BY length(name), name")


def names(store: Store) -> dict[str, str]:
    """Each name in use, and the id of the peer that it reaches."""
    return dict(store.run("SELECT name, peer_id FROM names"))


def names_of(store: Store, peer_id: str) -> list[str]:
    return [name for name, holder_id in names(store).items() if holder_id == peer_id]


def give_name(store: Store, name: str, peer_id: str) -> None:
    store.run("INSERT OR REPLACE INTO names (name, peer_id) VALUES (?, ?)", name, peer_id)
    update(store, peer_id, name=name)
    store.ring(peer_id)


def drop_name(store: Store, name: str) -> None:
    store.run("DELETE FROM names WHERE name = ?", name)


def attend(store: Store, peer_id: str) -> None:
    """Note that the user spoke to this peer, which breaks its exchanges with other agents."""
    update(store, peer_id, attended_at=time.time())
