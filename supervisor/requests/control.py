"""The user's hands on an agent from outside: raw input, answering a dialog, and stopping it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

from rsup.config import settings
from rsup.config.paths import Roster
from rsup.supervisor import processes
from rsup.supervisor.errors import RsupError, Unreachable
from rsup.supervisor.messages import address, guards, roll
from rsup.supervisor.requests.context import Context
from rsup.supervisor.requests.looking import OpenDialog
from rsup.supervisor.store import locks, peers
from rsup.supervisor.store.peers import Peer
from rsup.supervisor.wire import link

ANSWER_PATIENCE = 20.0
DRAW_TIME = 2.5  # after recent keys, agents report a dialog a second or so before they draw it
STOP_PATIENCE = 8.0
GRACE = 1.0


class Received(TypedDict):
    to: str
    message_id: str
    status: Literal["received"]


class Picked(TypedDict):
    name: str
    question: str
    choice: str


def send_raw(context: Context, *, name: str, text: str) -> Received:
    store = context.store
    if not context.by_user:
        guards.check_may_send_raw(settings.load().limits)
    peer = address.one_running(store, context.caller, name)
    # A stopped supervisor would act, once continued, on a request that its caller was told had failed.
    link.ask(store.roster, peer, "status", 0.7)
    try:
        answer = link.ask(store.roster, peer, "send", 1.0, text=text, sender=context.caller.id)
    except Unreachable as error:
        check = f"check `rsup message list {peer.name}` before you send it again"
        raise Unreachable(f"{error}. It may still take the text, so {check}") from None
    return {"to": peer.name, "message_id": answer["message_id"], "status": "received"}


def note_shown(context: Context, name: str | None, dialogs: list[OpenDialog]) -> None:
    """Remember what `rsup asks` has shown the user, which is all that `answer` may then pick from."""
    store, shown = context.store, {dialog["name"]: dialog["dialog"] for dialog in dialogs}
    for peer in [address.one(store, context.caller, name)] if name else roll.running(store):
        if peer.name in shown:
            _shown_file(store.roster, peer).write_text(shown[peer.name])
        else:
            _shown_file(store.roster, peer).unlink(missing_ok=True)


def _shown_file(roster: Roster, peer: Peer) -> Path:
    return roster.files(peer.id).folder / "shown"


def answer_dialog(context: Context, *, name: str, choice: str, dialog: str | None = None) -> Picked:
    """`dialog` is the id that `asks` gave; without it, the dialog that was last shown, or else the open one."""
    roster, peer = context.store.roster, address.one_running(context.store, context.caller, name)
    link.ask(roster, peer, "status")
    with suppress(FileNotFoundError):
        dialog = dialog or _shown_file(roster, peer).read_text()
    picked = link.ask(roster, peer, "answer", ANSWER_PATIENCE, choice=choice, dialog=dialog)
    _shown_file(roster, peer).unlink(missing_ok=True)
    return {"name": peer.name, "question": picked["question"], "choice": picked["choice"]}


def stop_agents(context: Context, *, names: tuple[str, ...] = ()) -> list[str]:
    """End these agents, or with none named all of them. Returns their names."""
    store = context.store
    chosen = address.resolve(store, context.caller, ",".join(names)).peers if names else []
    for peer in chosen:
        address.require_running(peer)
    running = roll.running(store)
    chosen = chosen if names else running
    others = {peer.supervisor_pid for peer in running}
    doors = [store.roster.files(peer.id).door for peer in chosen]
    doomed = processes.started_by(doors, [peer.supervisor_pid or 0 for peer in chosen], spare=others)
    supervisors = {peer.id: processes.find([peer.supervisor_pid]) for peer in chosen}
    answered = link.ask_each(store.roster, chosen, "stop", link.PATIENCE)
    for peer_id in supervisors.keys() - answered:
        processes.kill(supervisors[peer_id])
    processes.wait_until(lambda: not any(locks.is_held(store.roster.files(p.id).lock) for p in chosen), STOP_PATIENCE)
    processes.end(doomed | processes.started_by(doors, [], spare=others), GRACE)
    # One whose terminal takes no output would wait for it for good.
    lingering = set().union(*supervisors.values())
    processes.wait_for(lingering, GRACE)
    processes.kill(lingering)
    processes.wait_for(lingering, GRACE)
    if left := [peer.name for peer in chosen if roll.checked(store, peers.get(store, peer.id)).running]:
        raise RsupError(f"could not stop {', '.join(left)}; see `rsup status`")
    return [peer.name for peer in chosen]
