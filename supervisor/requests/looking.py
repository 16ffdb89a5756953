"""Looking at peers from outside: `peers`, `status`, `explain`, `capture`, `asks` and `wait`."""

import time

from rsup.config.states import State
from rsup.supervisor.errors import RsupError
from rsup.supervisor.messages import address, presence, roll
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store import counts, events, mail, peers
from rsup.supervisor.store.schema import FORMAT
from rsup.supervisor.wire import link
from rsup.supervisor.wire.lines import Json

EXITED_SHOWN_FOR = 3600  # unless it has mail waiting
MOST_EXPLAINED = 40
MOST_FAILURES = 20


def list_peers(context: Context, *, everyone: bool = False) -> list[Json]:
    return _look(context, everyone)[0]


def _look(context: Context, everyone: bool) -> tuple[list[Json], dict[str, presence.Presence]]:
    """The rows of `rsup peers`, and the answers that they were made from."""
    store, now = context.store, time.time()
    found = roll.everyone(store)
    waiting, names = mail.open_counts(store), peers.names(store)
    shown = [
        peer for peer in found if everyone or peer.id in waiting or (peer.ended_at or now) > now - EXITED_SHOWN_FOR
    ]
    present = presence.of_each(store.roster, shown)
    rows = [
        {
            "name": peer.name,
            "kind": peer.kind,
            "state": here.state,
            "since": here.since,
            "draft": here.draft,
            "queued": waiting.get(peer.id, 0),
            "cwd": peer.cwd,
            "channel": peer.channel,
            "title": here.title,
            "pid": None if peer.ended_at else peer.pid,
            "supervisor_pid": peer.supervisor_pid if peer.running else None,
            "self": peer.id == context.caller.id,
            "attached": here.attached,
            "registered": peer.role == "registered",
            "aliases": [name for name, peer_id in names.items() if peer_id == peer.id and name != peer.name],
            "answering": here.answering,
            "detail": here.detail,
            "fault": here.fault,
            "log": str(store.roster.files(peer.id).log) if peer.role == "agent" else None,
            "socket": str(store.roster.files(peer.id).socket) if peer.running else None,
        }
        for peer, here in ((peer, present[peer.id]) for peer in shown)
    ]
    return rows, present


def status(context: Context) -> Json:
    from rsup.supervisor.messages import receipts, survey, upkeep

    store, (listed, present) = context.store, _look(context, everyone=False)
    upkeep.sweep_if_free(store)
    undelivered = [*mail.failures(store, MOST_FAILURES), *mail.all_open(store)]
    explained = undelivered[-MOST_EXPLAINED:]
    recipients = [peers.get(store, peer_id) for peer_id in {message.recipient_id for message in explained}]
    worlds = {peer.id: survey.glance_at(store, peer, explained, present) for peer in recipients}
    reasons = {message.id: receipts.standing(worlds[message.recipient_id], message)[0] for message in explained}
    return {
        "store": {"path": str(store.roster.store), "format": FORMAT, "bytes": store.roster.store.stat().st_size},
        "messages": counts.by_status(store),
        "supervisors": [peer for peer in listed if not peer["registered"]],
        "undelivered": [
            {"message_id": m.id, "sender": m.sender, "to": m.recipient, "status": m.status, "created_at": m.created_at}
            | {"reason": reasons.get(m.id, m.reason)}
            for m in undelivered
        ],
    }


def explain(context: Context, *, name: str) -> Json:
    store = context.store
    peer = address.one(store, context.caller, name)
    if peer.running:
        return {"name": peer.name, **_without_ok(link.ask(store.roster, peer, "explain"))}
    absent = presence.absent(peer)
    evidence = absent.detail or ("nobody holds its supervisor's lock" if peer.role == "agent" else "its program ended")
    return {"name": peer.name, **absent._asdict(), "evidence": [evidence], "profile": None, "screen": []}


def capture(context: Context, *, name: str, ansi: bool = False) -> str:
    peer = address.one_running(context.store, context.caller, name)
    return str(link.ask(context.store.roster, peer, "capture", ansi=ansi)["screen"])


def asks(context: Context, *, name: str | None = None) -> list[Json]:
    store = context.store
    if name:
        peer = address.one_running(store, context.caller, name)
        answers = {peer.name: link.ask(store.roster, peer, "asks")}
    else:
        running = roll.running(store)
        by_id = link.ask_each(store.roster, running, "asks", presence.PATIENCE)
        answers = {peer.name: by_id[peer.id] for peer in running if peer.id in by_id}
    return [{"name": name, **answer["dialog"]} for name, answer in answers.items() if answer["dialog"]]


def wait_for_state(context: Context, *, name: str, states: tuple[State, ...], timeout: float | None = None) -> Json:
    """The `state` that ended the wait, and whether it was `reached` before the deadline."""
    from rsup.supervisor.messages import watch

    store, deadline = context.store, timeout and time.monotonic() + timeout
    peer = address.one(store, context.caller, name)
    with watch.watching(store.roster) as watcher:
        seen = max((event.seq for event in events.latest(store, 1)), default=0)
        while True:
            peer = roll.checked(store, peers.get(store, peer.id))
            news = events.after(store, seen)
            seen = news[-1].seq if news else seen
            # A state that came and went between two looks counts too.
            passed = [event.what for event in news if event.peer == peer.name and not event.message_id]
            state = presence.of(store.roster, peer).state
            if reached := [candidate for candidate in (state, *passed) if candidate in states]:
                return {"name": peer.name, "state": reached[0], "reached": True}
            if state is State.EXITED:
                raise RsupError(f"{peer.name} has exited")
            left = deadline and deadline - time.monotonic()
            if left is not None and left <= 0:
                return {"name": peer.name, "state": state, "reached": False}
            watcher.wait(store, [peer], left, context.hangup)


def _without_ok(answer: Json) -> Json:
    return {key: value for key, value in answer.items() if key != "ok"}
