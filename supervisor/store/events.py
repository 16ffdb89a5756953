"""What happened, in order: each step of each message, and each change of a peer's state. Never a body."""

import time
from typing import NamedTuple

from rsup.supervisor.store.db import Store


class Event(NamedTuple):
    seq: int
    at: float
    peer: str  # a message's recipient, or the peer whose state changed
    what: str
    detail: str
    message_id: str | None
    sender: str | None
    size: int | None
    route: str | None
    path: str | None
    file: str | None
    peer_id: str | None  # whose state changed, since names repeat; the first release's supervisors leave it out


def record(store: Store, peer: str, what: str, detail: str = "", **message: object) -> None:
    store.insert("events", at=time.time(), peer=peer, what=what, detail=detail, **message)


def cause_of_exit(store: Store, peer_id: str) -> str:
    latest = "SELECT detail FROM events WHERE peer_id = ? AND what = 'exited' ORDER BY seq DESC LIMIT 1"
    return store.value(latest, peer_id) or "it has exited"


def states_of(store: Store, peer_id: str, name: str, since: float) -> set[str]:
    """An event with no `peer_id` goes by the name."""
    recorded = "SELECT DISTINCT what FROM events WHERE coalesce(peer_id, peer) IN (?, ?) AND at >= ?"
    return {state for (state,) in store.run(f"{recorded} AND message_id IS NULL", peer_id, name, since)}


def timeline(store: Store, message_id: str) -> list[Event]:
    return store.select(Event, "events WHERE message_id = ? ORDER BY seq", message_id)


def latest(store: Store, limit: int, messages_only: bool = False) -> list[Event]:
    which = "WHERE message_id IS NOT NULL" if messages_only else ""
    return store.select(Event, f"events {which} ORDER BY seq DESC LIMIT ?", limit)[::-1]


def after(store: Store, seq: int) -> list[Event]:
    return store.select(Event, "events WHERE seq > ? ORDER BY seq", seq)
