"""`rsup logs`."""

from typing import TypedDict

from rsup.supervisor.messages import address
from rsup.supervisor.requests.context import Context
from rsup.supervisor.store import turns


class LoggedTurn(TypedDict):
    started_at: float
    ended_at: float | None
    outcome: turns.Outcome | None
    source: str | None
    prompt: str
    reply: str


def list_turns(context: Context, *, name: str, limit: int = 10) -> list[LoggedTurn]:
    peer = address.one_here(context.store, context.caller, name)
    return [
        LoggedTurn(
            started_at=turn.started_at,
            ended_at=turn.ended_at,
            outcome=turn.outcome,
            source=turn.source,
            prompt=turn.prompt,
            reply=turn.reply,
        )
        for turn in turns.latest(context.store, peer.id, limit)
    ]
