"""The requests that the door serves, by name, and the check of what comes through it."""

import binascii
import inspect
from collections.abc import Callable, Generator
from importlib import import_module
from typing import Any, get_type_hints

from rsup.config import schema
from rsup.supervisor.errors import UsageError
from rsup.supervisor.requests.context import Context, items

REQUESTS = {
    "sending": ("send", "reply"),
    "waiting": ("standing",),
    "records": ("list_messages", "show"),
    "steering": ("edit", "push", "requeue", "cancel", "clear"),
    "inbox": ("read_inbox",),
    "threads": ("create_thread", "list_threads", "show_thread"),
    "names": ("whoami", "list_names", "register", "unregister", "retarget"),
    "looking": ("list_peers", "explain", "capture", "asks", "wait_for_state", "status"),
    "history": ("logs", "audit", "list_events"),
    "control": ("send_raw", "answer", "stop"),
}
MODULE_OF = {name: module for module, names in REQUESTS.items() for name in names}


def serve(context: Context, op: str, arguments: object) -> Generator[Any, None, None]:
    if op not in MODULE_OF:
        raise UsageError(f"unknown request {op!r}; if rsup was upgraded, restart this agent")
    request = getattr(import_module(f"rsup.supervisor.requests.{MODULE_OF[op]}"), op)
    yield from items(request(context, **checked_arguments(request, arguments)))


def checked_arguments(request: Callable[..., Any], arguments: Any) -> dict[str, Any]:
    """The keyword arguments as the request's annotations want them. Bytes travel as base64."""
    try:
        inspect.signature(request).bind(None, **arguments)
        hints = get_type_hints(request)
        checked = {
            name: schema.convert(str if hints[name] is bytes else hints[name], value, name)
            for name, value in arguments.items()
        }
        return {
            name: binascii.a2b_base64(value, strict_mode=True) if hints[name] is bytes else value
            for name, value in checked.items()
        }
    except (TypeError, ValueError, OverflowError, schema.ConfigError) as error:
        raise UsageError(f"malformed request: {error}") from None
