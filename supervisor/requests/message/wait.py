"""`--wait`: the final message of the turn that a message started. A reply that an agent misses reaches it as mail."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rsup.config.states import RESTING
from rsup.supervisor.errors import StoreError
from rsup.supervisor.messages import notices, presence, roll, watch
from rsup.supervisor.requests.context import Context
from rsup.supervisor.requests.message.outcomes import Answered, Result
from rsup.supervisor.store import mail, peers, turns
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.mail import Message

AGENTS_TIMEOUT = 3600.0


class Waiter:
    def __init__(self, context: Context, watcher: watch.Watch, timeout: float | None) -> None:
        self.token = watcher.token
        self._context, self._watcher = context, watcher
        timeout = timeout or (None if context.by_user else AGENTS_TIMEOUT)
        self._deadline = timeout and time.monotonic() + timeout

    def results(self, messages: Sequence[Message], first: bool) -> Iterator[Answered]:
        store, pending = self._context.store, list(messages)
        while True:
            pending = [mail.get(store, message.id) for message in pending]  # a name can move, with its mail
            recipients = [roll.checked(store, peers.get(store, message.recipient_id)) for message in pending]
            for message, recipient in zip(list(pending), recipients, strict=True):
                if result := _result(store, mail.get(store, message.id), recipient.takes_turns):
                    mailed = _mailed(store, message)
                    yield {"name": message.recipient, "result": result, "mailed": mailed}
                    self._settle(message)
                    pending.remove(message)
                    if first or not pending:
                        return
            left = self._deadline and self._deadline - time.monotonic()
            if left is not None and left <= 0:
                break
            self._watcher.wait(store, recipients, left, self._context.hangup)
        for message in pending:
            stands = _standing(store, mail.get(store, message.id))
            late = Result(message_id=message.id, status="timed_out", reply=None, error=stands)
            yield {"name": message.recipient, "result": late}

    def _settle(self, message: Message) -> None:
        """The reply has been printed. But an agent whose own turn is over has left the command running unread."""
        store, caller = self._context.store, self._context.caller
        unread = caller.running and presence.of(store.roster, caller).state in RESTING
        if not unread and not mail.get(store, message.id).open:
            with suppress(StoreError), store.writing(durable=False):
                mail.mark(store, message.id, wait=None)


@contextmanager
def awaiting(context: Context, timeout: float | None) -> Iterator[Waiter]:
    try:
        with watch.watching(context.store.roster) as watcher:
            yield Waiter(context, watcher, timeout)
    finally:
        with suppress(StoreError):
            notices.forward_replies(context.store)


def standing(context: Context, *, ids: tuple[str, ...]) -> dict[str, str]:
    """Where each message stands, by recipient, for a sender that stopped waiting."""
    messages = [mail.find(context.store, message_id) for message_id in ids]
    return {message.recipient: _standing(context.store, message) for message in messages}


def _result(store: Store, message: Message, running: bool) -> Result | None:
    def no_reply(status: turns.Outcome, error: str) -> Result:
        return Result(message_id=message.id, status=status, reply=None, error=error)

    if message.open:
        return None if running else no_reply("stopped", f"exited; {_standing(store, message)}")
    if message.status != "delivered":
        return no_reply("failed", _standing(store, message))
    turn = turns.get(store, message.turn_id)
    if not turn:
        return no_reply("failed", "it was read from the inbox, outside any turn")
    if turn.outcome == "completed":
        return Result(message_id=message.id, status="completed", reply=turn.reply, source=turn.source)
    if turn.outcome:
        detail = f": {turn.reply}" if turn.outcome == "failed" and turn.reply else ""
        return no_reply(turn.outcome, notices.NO_REPLY[turn.outcome] + detail)
    return None


def _mailed(store: Store, message: Message) -> int:
    """How many unread messages its recipient has since written to its sender, perhaps in place of a final message."""
    later = (other for other in mail.queue(store, message.sender_id) if other.seq > message.seq)
    return sum((other.sender_id, other.kind) == (message.recipient_id, "message") for other in later)


def _standing(store: Store, message: Message) -> str:
    if message.status == "queued":
        return f"{message.id} is still queued. To withdraw it: rsup message cancel {message.id}"
    if message.open:
        return f"{message.id} has been typed; do not send it again"
    if message.status == "delivered":
        return f"{message.id} is being worked on. For the reply, later: rsup logs {message.recipient}"
    return f"{message.id} is {message.status}: {message.reason}"
