"""Threads: a title and a set of members, to whom its messages go."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from rsup.supervisor.store import mail
from rsup.supervisor.store.db import Store, new_id
from rsup.supervisor.store.mail import Message
from rsup.supervisor.store.peers import Peer


class Thread(NamedTuple):
    id: str
    title: str
    creator: str
    created_at: float


def create(store: Store, title: str, creator: Peer, others: Iterable[Peer], thread_id: str | None = None) -> Thread:
    thread = Thread(thread_id or new_id("thr"), title, creator.name, time.time())
    store.insert("threads", **thread._asdict())
    for peer_id in {creator.id, *(peer.id for peer in others)}:
        store.insert("members", thread=thread.id, peer_id=peer_id)
    return thread


def get(store: Store, thread_id: str) -> Thread | None:
    return store.first(Thread, "threads WHERE id = ?", thread_id)


def find(store: Store, prefix: str) -> Thread:
    return store.by_prefix(Thread, "threads", "thr", prefix)


def every(store: Store) -> list[Thread]:
    return store.select(Thread, "threads ORDER BY created_at")


def members(store: Store, thread: Thread) -> list[Peer]:
    """The members that a name still reaches."""
    return store.select(
        Peer,
        "peers WHERE id IN (SELECT peer_id FROM members WHERE thread = ?)"
        " AND (role = 'user' OR listing IS NOT NULL OR id IN (SELECT peer_id FROM names)) ORDER BY name",
        thread.id,
    )


def hand_over(store: Store, old_id: str, new_id: str) -> None:
    store.run("UPDATE OR REPLACE members SET peer_id = ? WHERE peer_id = ?", new_id, old_id)


def messages(store: Store, thread_id: str) -> list[Message]:
    return mail.select(store, "thread = ? ORDER BY seq", thread_id)


def count_postings(store: Store, thread: Thread) -> int:
    """Each posting has one body, and a message for each other member."""
    return int(store.value("SELECT count(DISTINCT body_id) FROM messages WHERE thread = ?", thread.id))
