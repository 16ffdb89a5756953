"""Enters a starting agent in the store: as a new peer, or as the exited one that it brings back."""

import os
import time

from rsup.config.profile import Profile
from rsup.config.settings import Settings
from rsup.supervisor.errors import RsupError
from rsup.supervisor.launch.arguments import has_first_prompt
from rsup.supervisor.launch.plan import gives_instructions
from rsup.supervisor.messages import channels, naming, notices, roll
from rsup.supervisor.session.order import KEPT, Order, kind_of
from rsup.supervisor.store import mail, peers
from rsup.supervisor.store.db import Store, new_id
from rsup.supervisor.store.peers import USER, Peer

FIRST_PROMPT = "first prompt"  # what such a message is `about`


def enter(store: Store, order: Order, profile: Profile | None, settings: Settings) -> Peer:
    """Belongs in a transaction, so that a first prompt is stored exactly when its agent is."""
    peer = _rejoin(store, order, order.resume) if order.resume else _join(store, order, profile, settings)
    if order.role and profile and not gives_instructions(profile):
        _tell_once(store, peer, f"The user has given you this role: {order.role}")
    if order.prompt:
        _post_prompt(store, peer, order.prompt)
    if order.notice:
        _tell_once(store, peer, order.notice)
    return peer


def _join(store: Store, order: Order, profile: Profile | None, settings: Settings) -> Peer:
    kind, now = kind_of(order, profile), time.time()
    peer = Peer(
        new_id("peer"),
        order.name or "",
        "agent",
        kind,
        started_at=now,
        attended_at=now,
        supervisor_pid=os.getpid(),
        notify=order.notify or settings.run.notify,
        command=_command(order) | {"prompted": has_first_prompt(profile, order.argv)},
        **channels.place(store, order.cwd, order.channel),
    )
    return naming.join(store, peer, profile.prefix if profile else naming.prefix_of(kind))


def _rejoin(store: Store, order: Order, peer_id: str) -> Peer:
    peer = roll.checked(store, peers.get(store, peer_id))
    if peer.running or not peers.entry_of(store, peer):
        raise RsupError(f"{peer.name} is already running")
    alive = {"ended_at": None, "supervisor_pid": os.getpid(), "attended_at": time.time()}
    peers.update(store, peer.id, command=_command(order), **alive)
    if order.role != peer.duty:  # some agents keep the instructions that a conversation began with
        notices.post(store, peer, f"The user has changed your role. It is now: {order.role or 'none'}")
    return peers.get(store, peer.id)


def _command(order: Order) -> dict[str, object]:
    return {key: getattr(order, key) for key in KEPT}


def _post_prompt(store: Store, peer: Peer, text: str) -> None:
    for message in mail.queue(store, peer.id):
        if message.about == FIRST_PROMPT and message.status == "queued":  # left by a start that failed
            notices.finish(store, message, "canceled", "the agent was started afresh", tell=False)
    user = peers.get(store, USER)._replace(channel=peer.channel)
    mail.post(store, user, peer, mail.keep_body(store, text.encode()), by_user=True, prefix=False, about=FIRST_PROMPT)


def _tell_once(store: Store, peer: Peer, text: str) -> None:
    """A start that fails leaves its notices waiting, and the next one must not add them again."""
    waiting = [message for message in mail.queue(store, peer.id) if message.kind == "notice"]
    if text not in (mail.text(store, message) for message in waiting):
        notices.post(store, peer, text)
