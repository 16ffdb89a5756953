"""Deleting what has been kept long enough. Whatever an open message or an awaited reply needs stays."""

from rsup.supervisor.store.db import Store
from rsup.supervisor.store.peers import Peer
from rsup.supervisor.store.schema import OPEN


def exited_with_mail(store: Store, before: float) -> list[Peer]:
    has_mail = f"id IN (SELECT recipient_id FROM tallies WHERE {OPEN} AND count)"
    return store.select(Peer, f"peers WHERE ended_at < ? AND {has_mail}", before)


def delete_events(store: Store, before: float) -> None:
    store.run("DELETE FROM events WHERE at < ?", before)


def delete_history(store: Store, before: float) -> None:
    """Messages, turns, names and threads."""
    store.run(f"DELETE FROM messages WHERE NOT {OPEN} AND wait IS NULL AND updated_at < ?", before)
    store.run("DELETE FROM bodies WHERE NOT EXISTS (SELECT 1 FROM messages WHERE body_id = bodies.id)")
    store.run("DELETE FROM tallies WHERE NOT count")
    store.run(
        "DELETE FROM turns WHERE ended_at < ? AND id NOT IN"
        " (SELECT turn_id FROM messages WHERE wait IS NOT NULL AND turn_id IS NOT NULL)",
        before,
    )
    store.run(
        "DELETE FROM names WHERE peer_id IN (SELECT id FROM peers WHERE ended_at < ?)"
        f" AND peer_id NOT IN (SELECT recipient_id FROM messages WHERE {OPEN})",
        before,
    )
    store.run(
        "DELETE FROM threads WHERE created_at < ? AND NOT EXISTS (SELECT 1 FROM messages WHERE thread = threads.id)"
        " AND id NOT IN (SELECT thread FROM members JOIN names USING (peer_id))",
        before,
    )
    store.run("DELETE FROM members WHERE thread NOT IN (SELECT id FROM threads)")
