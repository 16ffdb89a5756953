"""The user's hands on an agent from outside: raw input, answering a dialog, and stopping it."""

from rsup.config import settings
from rsup.supervisor.errors import RsupError
from rsup.supervisor.messages import address, guards, roll
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store import peers
from rsup.supervisor.wire import link
from rsup.supervisor.wire.lines import Json

ANSWER_PATIENCE = 8.0
STOP_PATIENCE = 8.0


def send_raw(context: Context, *, name: str, text: str) -> Json:
    store = context.store
    if not context.by_user:
        guards.check_may_send_raw(settings.load().limits)
    peer = address.one_running(store, context.caller, name)
    # A stopped supervisor would act, once continued, on a request that its caller was told had failed.
    link.ask(store.roster, peer, "status", 0.7)
    answer = link.ask(store.roster, peer, "send", 1.0, text=text, sender=context.caller.id)
    return {"to": peer.name, "message_id": answer["message_id"], "status": "received"}


def answer(context: Context, *, name: str, choice: str, dialog: str | None = None) -> Json:
    """`dialog` is the id that `asks` gave; without it, the dialog that was last listed, or else the open one."""
    guards.require_user(context.caller, "answering a dialog")
    roster, peer = context.store.roster, address.one_running(context.store, context.caller, name)
    link.ask(roster, peer, "status")
    picked = link.ask(roster, peer, "answer", ANSWER_PATIENCE, choice=choice, **({"dialog": dialog} if dialog else {}))
    return {"name": peer.name, "question": picked["question"], "choice": picked["choice"]}


def stop(context: Context, *, names: tuple[str, ...] = ()) -> list[str]:
    """End these agents, or with none named all of them. Returns their names."""
    from rsup.supervisor import processes

    guards.require_user(context.caller, "stopping an agent")
    store = context.store
    chosen = [peer for name in names for peer in address.resolve(store, context.caller, name).peers]
    for peer in chosen:
        address.require_running(peer)
    running = roll.running(store)
    chosen = chosen if names else running
    others = {peer.supervisor_pid for peer in running}
    doors = [store.roster.files(peer.id).door for peer in chosen]
    doomed = processes.started_by(doors, [peer.supervisor_pid or 0 for peer in chosen], spare=others)
    answered = link.ask_each(store.roster, chosen, "stop", link.PATIENCE)
    for peer in chosen:
        if peer.id not in answered and roll.checked(store, peer).running:
            processes.kill(peer.supervisor_pid or 0)
    processes.wait_for([peer.supervisor_pid or 0 for peer in chosen], STOP_PATIENCE)
    processes.end(doomed | processes.started_by(doors, [], spare=others), grace=1.0)
    if left := [peer.name for peer in chosen if roll.checked(store, peers.get(store, peer.id)).running]:
        raise RsupError(f"could not stop {', '.join(left)}; see `rsup status`")
    return [peer.name for peer in chosen]
