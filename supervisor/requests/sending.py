"""For the peer line, until it imports `message.send`."""

from typing import Any

from rsup.supervisor.requests.context import Context
from rsup.supervisor.requests.message.send import To, send_message


def send(context: Context, *, body: bytes, target: str) -> Any:
    return send_message(context, body=body, to=To(target))
