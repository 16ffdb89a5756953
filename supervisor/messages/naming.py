"""Who gets which name. Mail follows a name, and a name with mail goes only to a successor or to one who asks for it."""

import re
from contextlib import suppress
from itertools import count

from rsup.config import paths
from rsup.config.schema import ConfigError
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.messages import notices, roll
from rsup.supervisor.messages.reserved import RESERVED
from rsup.supervisor.store import mail, peers, threads
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.peers import Peer


def valid_name(given: str) -> str:
    name = given.lower().lstrip("#@")
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name):
        raise UsageError(f"{given!r} cannot be a name: use a letter, then up to 31 letters, digits, - or _")
    if name in RESERVED or name in paths.profile_files() or name.startswith(("msg_", "thr_")):
        raise UsageError(f"{name!r} cannot be a name: it is a command, a kind of agent, an id or a special address")
    return name


def prefix_of(kind: str) -> str:
    return (re.sub(r"[^a-z]", "", kind.lower()) + "xx")[:2]


def join(store: Store, newcomer: Peer, prefix: str) -> Peer:
    """Add a peer, under the name that it asks for or else the best free one. Belongs in a transaction."""
    name = newcomer.name or _choose(store, newcomer, prefix)
    # A name that is asked for may be in use in another project too. One that rsup chooses is in use nowhere else.
    rivals = [peer for peer in peers.holders(store, name) if not newcomer.name or peer.is_neighbour_of(newcomer)]
    rivals = [roll.checked(store, peer) for peer in rivals]
    for previous in rivals:
        if previous.ended_at is None:
            raise RsupError(f"the name {name} is taken by a running {previous.kind} in {previous.cwd}")
        peers.drop_name(store, name, previous.id)
    peers.add(store, newcomer)
    peers.give_name(store, name, newcomer.id)
    for previous in rivals:
        kept = peers.names_of(store, previous.id)
        if newcomer.name or _succeeds(newcomer, previous):
            _hand_over(store, previous, newcomer._replace(name=name), only=name if kept else None)
        if kept and previous.name == name:
            peers.give_name(store, kept[0], previous.id)
    return newcomer._replace(name=name)


def retarget(store: Store, name: str, old: Peer, new: Peer) -> None:
    """Move `name`, with its mail and threads. The new holder still answers to the names that it had."""
    peers.drop_name(store, name, old.id)
    if any(peer.is_neighbour_of(new) for peer in peers.holders(store, name)):
        raise RsupError(f"{new.name}'s project or channel already has a {name}")
    peers.give_name(store, name, new.id)
    kept = peers.names_of(store, old.id)
    _hand_over(store, old, new._replace(name=name), only=name if kept else None)
    notices.post(store, new._replace(name=name), f"You now also answer to {name}, and your messages carry that name.")
    if old.name == name and (kept or old.running):
        fallback = kept[0] if kept else _choose(store, old, _usual_prefix(old.kind), for_heir=False)
        if not kept:
            for previous in peers.holders(store, fallback):
                peers.drop_name(store, fallback, previous.id)
        peers.give_name(store, fallback, old.id)
        if old.running:
            notices.post(store, old._replace(name=fallback), f"The name {name} has moved. You are now {fallback}.")


def _usual_prefix(kind: str) -> str:
    from rsup.config import profile

    with suppress(ConfigError):  # it has no profile, or a broken one
        return profile.load(kind).prefix
    return prefix_of(kind)


def _succeeds(newcomer: Peer, previous: Peer) -> bool:
    return (newcomer.kind, newcomer.project) == (previous.kind, previous.project)


def _choose(store: Store, newcomer: Peer, prefix: str, for_heir: bool = True) -> str:
    """The name of an exited forerunner that has mail waiting, else the lowest free number."""
    by_id, waiting = {peer.id: peer for peer in roll.everyone(store)}, mail.open_counts(store)
    holders = [(peers.bare(entry), by_id[peer_id]) for entry, peer_id in peers.names(store).items()]
    taken = {name for name, peer in holders if peer.ended_at is None or peer.id in waiting}
    blocked = {name for name, peer in holders if peer.ended_at is None or not _succeeds(newcomer, peer)}
    inherited = [name for name in taken - blocked if re.fullmatch(rf"{prefix}\d+", name)]
    if inherited and for_heir:
        return min(inherited, key=lambda name: (len(name), name))
    return next(name for number in count(1) if (name := f"{prefix}{number}") not in taken)


def _hand_over(store: Store, old: Peer, new: Peer, only: str | None = None) -> None:
    for message in mail.queue(store, old.id):
        goes_along = only in (None, peers.bare(message.recipient)) and message.kind not in mail.KEYBOARD_KINDS
        if message.status == "queued" and goes_along:
            moved = {"recipient_id": new.id, "channel": new.channel, "announced": False}
            mail.change(store, message, "moved", f"to the {new.kind} that now has the name", **moved)
    if only in (None, old.name):
        threads.hand_over(store, old.id, new.id)
    if not only and not old.running:  # notices and late replies about what it sent go to its heir
        mail.change_sender(store, old.id, new.id)
