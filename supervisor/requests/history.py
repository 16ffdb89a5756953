"""What has happened: an agent's turns, and the roster's events."""

from collections.abc import Iterator

from rsup.supervisor.messages import address, roll, upkeep, watch
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store import events, turns
from rsup.supervisor.store.events import Event
from rsup.supervisor.wire.lines import Json


def logs(context: Context, *, name: str, limit: int = 10) -> list[Json]:
    peer = address.one(context.store, context.caller, name)
    fields = ("started_at", "ended_at", "outcome", "source", "prompt", "reply")
    return [{field: getattr(turn, field) for field in fields} for turn in turns.latest(context.store, peer.id, limit)]


def audit(context: Context, *, limit: int = 1000) -> list[Json]:
    roll.everyone(context.store)
    upkeep.sweep_if_free(context.store)
    return [_about_message(event) for event in events.latest(context.store, limit, messages_only=True)]


def list_events(context: Context, *, limit: int = 50, follow: bool = False) -> Iterator[Json]:
    store = context.store
    with watch.watching(store.roster) as watcher:
        running = roll.running(store)
        news = events.latest(store, max(limit, 1))
        seen, news = news[-1].seq if news else 0, news if limit else []
        while True:
            for event in news:
                seen = event.seq
                yield {"type": "message", **_about_message(event)} if event.message_id else _about_peer(event)
            if not follow:
                return
            watcher.wait(store, running, None, context.hangup)
            running = roll.running(store)
            news = events.after(store, seen)


def _about_message(event: Event) -> Json:
    who = {"message_id": event.message_id, "sender": event.sender, "to": event.peer}
    how = {"size": event.size, "path": event.path, "file": event.file}
    return {"seq": event.seq, "at": event.at, **who, **how, "outcome": event.what, "detail": event.detail}


def _about_peer(event: Event) -> Json:
    return {
        "type": "peer",
        "seq": event.seq,
        "at": event.at,
        "name": event.peer,
        "state": event.what,
        "detail": event.detail,
    }
