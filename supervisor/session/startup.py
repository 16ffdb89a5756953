"""Waits for an agent that was started detached to get through its start-up."""

import time

from rsup.config.states import State
from rsup.supervisor.errors import RsupError
from rsup.supervisor.messages import presence, roll, watch
from rsup.supervisor.messages.presence import Presence
from rsup.supervisor.store import events, peers
from rsup.supervisor.store.db import Store

UNREADABLE = (State.UNKNOWN, State.SHELL)
UNREADABLE_TIME = 1.0  # a program that fails at once is unreadable while it says why


def wait(store: Store, peer_id: str, timeout: float) -> Presence:
    """Its first lasting state, which is still `starting` if the time ran out. If it exits first, that is an error."""
    deadline = time.monotonic() + timeout
    with watch.watching(store.roster) as watcher:
        while (peer := roll.checked(store, peers.get(store, peer_id))).running:
            present, left = presence.of(store.roster, peer), deadline - time.monotonic()
            if not present.answering:
                present, left = present._replace(state=State.STARTING), min(left, UNREADABLE_TIME)
            elif present.state in UNREADABLE:
                left = min(left, present.since + UNREADABLE_TIME - time.time())
            elif present.state not in (State.STARTING, State.EXITED):
                left = 0
            if left <= 0:
                return present
            watcher.wait(store, [peer], left)
    raise RsupError(events.cause_of_exit(store, peer_id))
