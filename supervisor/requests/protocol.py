"""The door's protocol: the names on the wire, and the Python that each stands for.

Commands and supervisors of different versions talk to each other, so a wire name never changes and never goes.
Arguments are flat on the wire. A function may take them in named tuples, whose fields then count as its parameters.
This module imports no request, so that a short command loads only its own.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Request(NamedTuple):
    function: str  # its module in this package, and its name
    deed: str  # its row in `authority.RIGHTS`
    arguments: str = ""  # their wire names; `wire=python` where the parameter has another name
    far: bool = False  # if its peer or message is on another machine, it is served there

    @property
    def parameters(self) -> dict[str, str]:
        """The Python name of each argument, by its wire name."""
        return {word.partition("=")[0]: word.rpartition("=")[2] for word in self.arguments.split()}


CHANGES = "message_id body gate not_before force enter"
REQUESTS = {
    "send": Request(
        "message.send.send_message",
        "message",
        "body target thread channel every create mode force enter prefix report"
        " gate not_before after when smart_compact wait=wanted timeout first",
    ),
    "reply": Request("message.send.send_reply", "reply", "body target"),
    "standing": Request("message.wait.standing", "message show", "ids"),
    "wait_for_replies": Request("message.wait.wait_for_replies", "message wait", "ids timeout first"),
    "list_messages": Request(
        "message.list.list_messages", "message list", "target channel everywhere statuses system limit"
    ),
    "show": Request("message.list.show_message", "message show", "message_id"),
    "edit": Request("message.edit.edit_message", "message edit", CHANGES),
    "push": Request("message.edit.push_message", "message steer", "message_id mode force", far=True),
    "requeue": Request("message.edit.requeue_message", "message requeue", CHANGES),
    "cancel": Request("message.edit.cancel_messages", "message cancel", "ids"),
    "clear": Request("message.edit.clear_messages", "message clear", "target channel"),
    "read_inbox": Request("inbox.read_inbox", "inbox", "thread peek"),
    "create_thread": Request("thread.create_thread", "thread create", "title members"),
    "list_threads": Request("thread.list_threads", "threads"),
    "show_thread": Request("thread.show_thread", "thread show", "thread"),
    "whoami": Request("register.whoami", "peers"),
    "list_names": Request("register.list_names", "peers"),
    "register": Request("register.register_program", "register", "name channel"),
    "unregister": Request("register.retire_name", "unregister", "name force"),
    "retarget": Request("register.move_name", "retarget", "name to"),
    "channel_of": Request("peers.channel_of", "peers", "folder"),
    "list_peers": Request("peers.list_peers", "peers", "everyone"),
    "status": Request("status.roster_status", "status"),
    "explain": Request("explain.explain_state", "explain", "name", far=True),
    "capture": Request("explain.capture_screen", "capture", "name ansi", far=True),
    "capture_lines": Request("explain.capture_lines", "capture", "name lines ansi", far=True),
    "follow_screen": Request("screens.follow_screen", "top", "name", far=True),
    "asks": Request("asks.list_dialogs", "asks", "name", far=True),
    "wait_for_state": Request("wait.wait_for_state", "wait", "name states timeout"),
    "wait_for_each": Request("wait.wait_for_each", "wait", "names goals timeout"),
    "follow_logs": Request("logs.follow_turns", "logs", "name limit", far=True),
    "logs": Request("logs.list_turns", "logs", "name limit", far=True),
    "audit": Request("events.audit_trail", "audit", "limit"),
    "list_events": Request("events.list_events", "events", "limit follow"),
    "send_raw": Request("send.send_raw", "send", "name text", far=True),
    "answer": Request("asks.answer_dialog", "answer", "name choice dialog"),
    "stop": Request("stop.stop_agents", "stop", "names"),
    "run_command": Request("command.run_command", "link", "words"),
}


def op_of(function: Callable[..., Any]) -> str:
    """The wire name of the request that `function` serves."""
    path = f"{function.__module__}.{function.__name__}".removeprefix(f"{__package__}.")
    return {request.function: op for op, request in REQUESTS.items()}[path]


def on_the_wire(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, flat and by their wire names. Defaults are left out, so an older supervisor gets what it knows."""
    given: dict[str, Any] = {}
    defaults = dict(function.__kwdefaults__ or {})
    for name, value in arguments.items():
        if hasattr(value, "_fields"):
            given |= value._asdict()
            defaults |= value._field_defaults
        else:
            given[name] = value
    wire_names = {python: wire for wire, python in REQUESTS[op_of(function)].parameters.items()}
    return {wire_names[name]: value for name, value in given.items() if (name, value) not in defaults.items()}
