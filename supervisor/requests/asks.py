"""`rsup asks` and `rsup answer`."""

from contextlib import suppress
from pathlib import Path
from typing import TypedDict, cast

from rsup.config.paths import Roster
from rsup.supervisor.messages import address, presence, roll
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store.peers import Peer
from rsup.supervisor.wire import link

ANSWER_PATIENCE = 20.0
DRAW_TIME = 2.5  # after recent keys, agents report a dialog a second or so before they draw it
UNKNOWN: dict[str, object] = {"dialog": "", "question": "", "detail": "", "choices": [], "selected": None, "since": 0.0}


class OpenDialog(TypedDict):
    name: str
    dialog: str  # its id
    question: str
    detail: str
    choices: list[str]
    selected: int | None
    since: float


class Picked(TypedDict):
    name: str
    question: str
    choice: str


def list_dialogs(context: Context, *, name: str | None = None) -> list[OpenDialog]:
    """With no `name`, an agent whose supervisor does not answer has a row too, with "" for the dialog's id."""
    store = context.store
    if name:
        asked = [address.one_running(store, context.caller, name)]
        answers = {asked[0].id: link.ask(store.roster, asked[0], "asks")}
    else:
        asked = roll.running(store)
        answers = link.ask_each(store.roster, asked, "asks", presence.PATIENCE)
    dialogs = [(peer, answers[peer.id]["dialog"] if peer.id in answers else UNKNOWN) for peer in asked]
    return [cast(OpenDialog, {"name": peer.name, **dialog}) for peer, dialog in dialogs if dialog]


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
