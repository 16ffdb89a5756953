"""`rsup explain` and `rsup capture`."""

from typing import NotRequired, TypedDict, cast

from rsup.config.states import State
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.messages import address, presence
from rsup.supervisor.requests.context import Context
from rsup.supervisor.wire import link

HISTORY_PATIENCE = 2.0


class Captured(TypedDict):
    text: str
    alternate_screen: bool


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
    route: NotRequired[str | None]
    route_reason: NotRequired[str]
    typing_hold: NotRequired[str]
    steering_hold: NotRequired[str]


def explain_state(context: Context, *, name: str) -> Explanation:
    store = context.store
    peer = address.one_here(store, context.caller, name)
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


def capture_lines(context: Context, *, name: str, lines: int, ansi: bool = False) -> Captured:
    """The last lines of its history and its screen."""
    peer = address.one_running(context.store, context.caller, name)
    try:
        answer = link.ask(context.store.roster, peer, "capture", HISTORY_PATIENCE, ansi=ansi, lines=lines)
    except UsageError:
        raise RsupError(f"{peer.name} was started by an older rsup, which keeps no history; restart it") from None
    return {"text": answer["screen"], "alternate_screen": answer["alternate_screen"]}
