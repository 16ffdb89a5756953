"""Looking at peers from outside: `peers`, `status`, `explain`, `capture`, `asks` and `wait`."""

import time
from typing import TypedDict, cast

from rsup.config.states import State
from rsup.supervisor.errors import RsupError
from rsup.supervisor.messages import address, presence, receipts, roll, survey, upkeep, watch
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store import counts, events, mail, peers
from rsup.supervisor.store.schema import FORMAT
from rsup.supervisor.wire import link

EXITED_SHOWN_FOR = 3600  # unless it has mail waiting
MOST_EXPLAINED = 40
MOST_FAILURES = 20


class PeerRow(TypedDict):
    name: str
    kind: str
    state: State
    since: float
    draft: bool
    queued: int
    cwd: str
    channel: str
    title: str
    pid: int | None
    supervisor_pid: int | None
    self: bool
    attached: bool
    registered: bool
    aliases: list[str]
    answering: bool
    detail: str
    fault: str
    log: str | None
    socket: str | None


class StoreFacts(TypedDict):
    path: str
    format: int
    bytes: int


class Undelivered(TypedDict):
    message_id: str
    sender: str
    to: str
    status: mail.Status
    created_at: float
    reason: str


class RosterStatus(TypedDict):
    store: StoreFacts
    messages: dict[mail.Status, int]
    supervisors: list[PeerRow]
    undelivered: list[Undelivered]


class Explanation(TypedDict):
    """What commands read of a supervisor's answer to `explain`. docs/socket.md has the whole."""

    name: str
    state: State
    since: float
    draft: bool
    hold: str
    fault: str
    evidence: list[str]
    profile: str | None
    screen: list[str]


class OpenDialog(TypedDict):
    name: str
    dialog: str  # its id
    question: str
    detail: str
    choices: list[str]
    selected: int | None
    since: float


class WaitEnd(TypedDict):
    name: str
    state: str
    reached: bool  # False if the time ran out


def list_peers(context: Context, *, everyone: bool = False) -> list[PeerRow]:
    return look_at_peers(context, everyone)[0]


def look_at_peers(context: Context, everyone: bool) -> tuple[list[PeerRow], dict[str, presence.Presence]]:
    """The rows of `rsup peers`, and the answers that they were made from."""
    store, now = context.store, time.time()
    found = roll.everyone(store)
    waiting, names = mail.open_counts(store), peers.names(store)
    shown = [
        peer for peer in found if everyone or peer.id in waiting or (peer.ended_at or now) > now - EXITED_SHOWN_FOR
    ]
    present = presence.of_each(store.roster, shown)
    rows: list[PeerRow] = [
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


def roster_status(context: Context) -> RosterStatus:
    store, (listed, present) = context.store, look_at_peers(context, everyone=False)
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
            {
                "message_id": m.id,
                "sender": m.sender,
                "to": m.recipient,
                "status": m.status,
                "created_at": m.created_at,
                "reason": reasons.get(m.id, m.reason),
            }
            for m in undelivered
        ],
    }


def explain_state(context: Context, *, name: str) -> Explanation:
    store = context.store
    peer = address.one(store, context.caller, name)
    if peer.running:
        answer = link.ask(store.roster, peer, "explain")
        del answer["ok"]
    else:
        absent = presence.absent(peer)
        gone = "nobody holds its supervisor's lock" if peer.role == "agent" else "its program ended"
        answer = {**absent._asdict(), "evidence": [absent.detail or gone], "profile": None, "screen": []}
    return cast(Explanation, {"name": peer.name, **answer})


def capture_screen(context: Context, *, name: str, ansi: bool = False) -> str:
    peer = address.one_running(context.store, context.caller, name)
    return str(link.ask(context.store.roster, peer, "capture", ansi=ansi)["screen"])


def list_dialogs(context: Context, *, name: str | None = None) -> list[OpenDialog]:
    store = context.store
    if name:
        peer = address.one_running(store, context.caller, name)
        answers = {peer.name: link.ask(store.roster, peer, "asks")}
    else:
        running = roll.running(store)
        by_id = link.ask_each(store.roster, running, "asks", presence.PATIENCE)
        answers = {peer.name: by_id[peer.id] for peer in running if peer.id in by_id}
    return [
        cast(OpenDialog, {"name": name, **answer["dialog"]}) for name, answer in answers.items() if answer["dialog"]
    ]


def wait_for_state(context: Context, *, name: str, states: tuple[State, ...], timeout: float | None = None) -> WaitEnd:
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
