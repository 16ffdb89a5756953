"""Counting and listing messages, however many there are. Triggers keep the tallies, so these read few rows."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rsup.supervisor.store import mail
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.mail import Kind, Message, Status

# Not those from before the clock was set back, which would count until it has caught up with them.
BY_AGENTS = "SELECT count(*) FROM messages WHERE NOT by_user AND kind = 'message' AND created_at BETWEEN ? AND ?"


class Group(NamedTuple):
    """What the messages of one tally have in common."""

    channel: str
    from_channel: str
    kind: Kind
    status: Status


GROUP = ", ".join(Group._fields)


def by_status(store: Store) -> dict[Status, int]:
    return dict(store.run("SELECT status, sum(count) FROM tallies WHERE count GROUP BY status"))


def by_group(store: Store, recipient_ids: Sequence[str]) -> dict[Group, int]:
    """Of the mail to these peers, or with none given, of all."""
    tallied = f"SELECT {GROUP}, sum(count) FROM tallies WHERE count AND {_to(recipient_ids)} GROUP BY {GROUP}"
    return {Group(*group): count for *group, count in store.run(tallied, *recipient_ids)}


def newest(store: Store, recipient_ids: Sequence[str], groups: Mapping[Group, int], limit: int) -> list[Message]:
    """The newest messages in some of the groups that `by_group` gave, oldest of them first."""
    index = "messages_by_recipient" if recipient_ids else "messages_by_lane"
    in_group = f"{_to(recipient_ids)} AND ({GROUP}) = (?, ?, ?, ?) AND seq > ?"
    query = f"SELECT seq FROM messages INDEXED BY {index} WHERE {in_group} ORDER BY seq DESC LIMIT ?"
    found: list[int] = []
    for group in sorted(groups, key=lambda group: -groups[group]):  # the fullest first: the rest need not look far back
        floor = found[0] if 0 < limit <= len(found) else 0
        more = (seq for (seq,) in store.run(query, *recipient_ids, *group, floor, min(groups[group], limit)))
        found = sorted([*found, *more])[-limit:]
    return mail.select(store, "seq IN (SELECT value FROM json_each(?)) ORDER BY seq", tuple(found))


def failures(store: Store, limit: int) -> list[Message]:
    """The newest that ended undelivered although nobody canceled them, oldest first."""
    where = "status IN ('timed_out', 'errored', 'expired') AND kind != 'notice' ORDER BY seq DESC LIMIT ?"
    return mail.select(store, where, limit)[::-1]


def sent_by_agents(store: Store, since: float) -> int:
    return int(store.value(BY_AGENTS, since, time.time()))


def sent_by_agent(store: Store, since: float, sender_id: str, recipient_id: str) -> int:
    between = f"{BY_AGENTS} AND sender_id = ? AND recipient_id = ?"
    return int(store.value(between, since, time.time(), sender_id, recipient_id))


def _to(recipient_ids: Sequence[str]) -> str:
    return f"recipient_id IN ({', '.join('?' * len(recipient_ids))})" if recipient_ids else "1"
