"""`rsup wait`."""

import time
from typing import TypedDict

from rsup.config.states import State
from rsup.supervisor.errors import RsupError
from rsup.supervisor.messages import address, presence, roll, watch
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store import events, peers


class WaitEnd(TypedDict):
    name: str
    state: str
    reached: bool  # False if the time ran out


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
