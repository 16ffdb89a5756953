"""`rsup message list` and `show`."""

from collections import Counter

from rsup.supervisor.messages import address, gate, labels, presence, receipts, roll, survey
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store import events, mail, peers
from rsup.supervisor.store.mail import Status
from rsup.supervisor.wire.lines import Json

LISTED_TEXT = 65536  # bytes of each body; `show` has the whole


def list_messages(
    context: Context,
    *,
    target: str | None = None,
    channel: str | None = None,
    everywhere: bool = False,
    statuses: tuple[Status, ...] = (),
    system: bool = False,
    limit: int = 200,
) -> Json:
    """The newest `messages`, oldest of them first, and how many were `left_out` for each cause."""
    store = context.store
    roll.everyone(store)
    lane = None if everywhere or (target and not channel) else (channel or context.caller.channel).lower()
    scope, values = "1", list[object]()
    if target:
        values = [peer.id for peer in address.resolve(store, context.caller, target, channel, every=True).peers]
        scope = f"recipient_id IN ({', '.join('?' * len(values))})"
    # The tallies tell which lanes are worth a look at the table, and how far to look.
    lanes = "channel, from_channel, kind, status"
    left_out, matching = Counter[str](), []
    tallied = f"SELECT {lanes}, sum(count) FROM tallies WHERE count AND {scope} GROUP BY {lanes}"
    for *key, count in store.run(tallied, *values):
        if statuses and key[3] not in statuses:
            continue
        if lane and lane not in (key[0].lower(), key[1].lower()):
            left_out["elsewhere"] += count
        elif key[2] in mail.SYSTEM_KINDS and not system:
            left_out["system"] += count
        else:
            left_out["older"] += count
            matching.append((count, key))
    index = "messages_by_recipient" if target else "messages_by_lane"
    in_lane = f"{scope} AND ({lanes}) = (?, ?, ?, ?) AND seq > ?"
    newest, found = (
        f"SELECT seq FROM messages INDEXED BY {index} WHERE {in_lane} ORDER BY seq DESC LIMIT ?",
        list[int](),
    )
    for count, key in sorted(matching, reverse=True):  # the fullest first, so that the rest need not look far back
        floor = found[0] if 0 < limit <= len(found) else 0
        more = (seq for (seq,) in store.run(newest, *values, *key, floor, min(count, limit)))
        found = sorted([*found, *more])[-limit:]
    messages = mail.select(store, "seq IN (SELECT value FROM json_each(?)) ORDER BY seq", tuple(found))
    left_out["older"] -= len(messages)
    return {
        "messages": [labels.record(message, mail.text(store, message, LISTED_TEXT)) for message in messages],
        "left_out": dict(+left_out),
    }


def show(context: Context, *, message_id: str) -> Json:
    store = context.store
    recipient = roll.checked(store, peers.get(store, mail.find(store, message_id).recipient_id))
    message, delivery = mail.find(store, message_id), None
    if message.open:
        present = presence.of(store.roster, recipient)
        world = survey.world_of(store, recipient, present)
        rows, (reason, remedy) = gate.check(message, world), receipts.standing(world, message)
        first = next((row.name for row in rows if row.obstacle), None) if message.status == "queued" else None
        delivery = {
            "check": [
                {"row": name, "ok": not obstacle, "reason": obstacle and obstacle.reason} for name, obstacle in rows
            ],
            "verdict": f"{first}: {reason}" if first else reason,
            "remedy": remedy,
        }
    return {
        "message": labels.record(message, mail.text(store, message)),
        "timeline": [{"at": e.at, "event": e.what, "detail": e.detail} for e in events.timeline(store, message.id)],
        "delivery": delivery,
    }
