"""From an address to peers. Every part is checked before anything is recorded."""

from collections.abc import Sequence
from typing import NamedTuple

from rsup.config import paths
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.messages import roll
from rsup.supervisor.store import peers
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.peers import USER, Peer


class NoneOfKind(RsupError):
    """A kind was addressed, and none runs in the channel."""

    def __init__(self, text: str, kind: str, channel: str) -> None:
        super().__init__(text)
        self.kind, self.channel = kind, channel


class Audience(NamedTuple):
    peers: list[Peer]
    selector: str | None  # how a fan-out was addressed


def resolve(store: Store, caller: Peer, address: str, channel: str | None = None, every: bool = False) -> Audience:
    """`every` lets a kind stand for all of its agents in the channel."""
    found: dict[str, Peer] = {}
    shown = []
    for part in address.split(","):
        word, _, lane = part.strip().lstrip("#@").partition("#")
        word = word.lower()
        if not word:
            raise UsageError(f"{address!r} is not an address; write one like cx1, cx1,cc2 or @all")
        peer = _individual(store, caller, word)
        group = [peer] if peer else _group(store, caller, word, lane or channel or caller.channel, every)
        found |= {member.id: member for member in group}
        shown.append(word if peer else f"@{word}")
    fans_out = len(found) > 1 or "@all" in shown
    return Audience(list(found.values()), ",".join(shown) if fans_out else None)


def one(store: Store, caller: Peer, address: str) -> Peer:
    found = resolve(store, caller, address, every=True).peers
    if len(found) > 1:
        raise UsageError(f"{address} is several peers ({_listed(found)}); name one")
    return found[0]


def one_running(store: Store, caller: Peer, address: str) -> Peer:
    peer = one(store, caller, address)
    require_running(peer)
    return peer


def require_running(peer: Peer) -> None:
    if peer.role != "agent":
        raise RsupError(f"{peer.name} is not an agent that rsup runs; it only has an inbox")
    if not peer.running:
        raise RsupError(f"{peer.name} is not running; `rsup resume {peer.name}` starts it again")


def _individual(store: Store, caller: Peer, word: str) -> Peer | None:
    if word in (USER, "me"):
        return peers.get(store, USER if word == USER else caller.id)
    peer = peers.holder(store, word)
    return roll.checked(store, peer)._replace(name=word) if peer else None


def _group(store: Store, caller: Peer, word: str, channel: str, every: bool) -> list[Peer]:
    live = [peer for peer in roll.everyone(store) if peer.ended_at is None]
    here = [peer for peer in live if peer.channel.lower() == channel.lower() and peer.id != caller.id]
    known = f"Live peers: {_listed(live, channel)}" if live else "No peer is live; start one with `rsup run`"
    if word == "all":
        if not here:
            raise RsupError(f"no other agent is live in channel {channel}. {known}")
        return here
    if word not in paths.profile_files() and all(peer.kind != word for peer in live):
        raise RsupError(f"no peer is named {word}. {known}")
    of_kind = [peer for peer in here if peer.kind == word]
    if not of_kind:
        raise NoneOfKind(f"no other {word} runs in channel {channel}. {known}", word, channel)
    if len(of_kind) > 1 and not every:
        raise RsupError(f"@{word} is ambiguous in channel {channel}: {_listed(of_kind)}. Name one, or add --all")
    return of_kind


def _listed(some: Sequence[Peer], channel: str | None = None) -> str:
    return ", ".join(
        peer.name if channel in (None, peer.channel) else f"{peer.name} (in {peer.channel})" for peer in some
    )
