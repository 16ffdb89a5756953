"""Describes rsup's interface as lines of text, by reading its declarations and by using it.

released.txt holds the lines that the latest release gave. At a release, write it again with:

    python -m tests.interface.facts > tests/interface/released.txt
"""

import json
import socket
import tempfile
from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import click

from rsup.config import settings
from rsup.config.profile import Profile
from rsup.supervisor.cli import queue, root
from rsup.supervisor.errors import RsupError
from rsup.supervisor.wire import door, link
from tests.support.team import Team

LATER = 4_000_000_000.0
EDITS = {"body": b"new", "gate": "any", "not_before": LATER, "force": False, "enter": True}
SEND = {"body": b"hi", "target": "st2", "channel": "project", "every": True, "create": False, "mode": "parked"}
SEND |= {"gate": "any", "not_before": LATER, "after": ["st1"], "when": ["st1 idle 1s"], "force": False, "enter": True}
SEND |= {"prefix": True, "smart_compact": "70%", "wait": False, "timeout": 60.0, "first": False}


def of_commands(command=root.rsup, path="rsup"):
    yield f"command {path}"
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            continue
        form = "switch" if parameter.is_flag else "repeatable value" if parameter.multiple else "value"
        for name in parameter.opts + parameter.secondary_opts:
            yield f"flag {path} {name}: {form}"
            yield from (f"flag {path} {name}: may be {choice}" for choice in getattr(parameter.type, "choices", ()))
    below = queue.COMMANDS if path == "rsup message" else {}
    if isinstance(command, click.Group):
        context = click.Context(command)
        below = {name: command.get_command(context, name) for name in command.list_commands(context)}
    for name, subcommand in below.items():
        yield from of_commands(subcommand, f"{path} {name}")


def of_keys(kind, key):
    """The keys of a settings or profile type, and the values that each takes."""
    if hasattr(kind, "_fields"):
        for name, field in get_type_hints(kind).items():
            if name in kind._field_defaults:
                yield f"{key}.{name}: optional"
            yield from of_keys(field, f"{key}.{name}")
    elif get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        yield from (f"{key}: may be {choice}" for choice in get_args(kind) or kind)
    elif get_origin(kind) in (tuple, dict):
        is_list = get_origin(kind) is tuple
        yield from of_keys(get_args(kind)[0 if is_list else 1], key + ("[]" if is_list else ".*"))
    elif type(None) in get_args(kind):
        yield from of_keys(get_args(kind)[0], key)
    else:
        yield f"{key}: {kind.__name__}"


def declared():
    return {*of_commands(), *of_keys(settings.Settings, "settings"), *of_keys(Profile, "profile")}


def shape(value, path):
    """Each field of a JSON value, with its type. A null has no type to keep."""
    yield path
    if isinstance(value, dict):
        for key, field in value.items():
            yield from shape(field, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from shape(item, f"{path}[]")
    elif value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


class Tour:
    """Uses every command and request once, on two stand-in agents, and notes what comes back."""

    def __init__(self, team):
        self.team, self.facts = team, set()
        self.first, self.second = team.start(detached=True), team.start(detached=True)

    def command(self, line, *more):
        """`more` are the words that differ from run to run."""
        done = self.team.run(*line.split(), *more)
        self.facts.add(f"exit {line}: {done.returncode}")
        texts = done.stdout.splitlines() if line.startswith("events") else [done.stdout]
        values = [json.loads(text) for text in texts if text and "--json" in line]
        for value in values:
            self.facts.update(shape(value, f"json {line} "))
        return values[0] if values else None

    def socket(self, op, **arguments):
        with socket.socket(socket.AF_UNIX) as connection, link.address(Path(self.second.peer()["socket"])) as name:
            connection.connect(name)
            connection.sendall(json.dumps({"version": 1, "op": op, **arguments}).encode() + b"\n")
            answer = json.loads(connection.makefile("rb").readline())
        name = f"socket {op}({', '.join(arguments)})"
        self.facts.update({f"{name}: exit {answer.get('exit_code', 0)}", *shape(answer, f"{name} ")})
        return answer

    def door(self, op, **arguments):
        name, items = f"door {op}({', '.join(arguments)})", []
        try:
            items = list(door.knock(self._door, op, arguments))
            self.facts.update({f"{name}: exit 0", *shape(items, f"{name} ")})
        except RsupError as error:
            self.facts.add(f"{name}: exit {error.exit_code}")
        return items

    def run(self):
        self._door = Path(self.first.peer()["socket"]).with_name("door")
        for part in (self._mail, self._threads, self._dialogs, self._door_requests, self._looks, self._ends):
            part()
        return self.facts

    def _mail(self):
        self.command("message --json st1 hello --wait")
        self.command("message --json st2 {hold} --schedule 1h --after st1")
        for verb in ("edit --text new", "show", "status", "cancel", "requeue --schedule 1h", "steer", "interrupt"):
            if verb != "requeue --schedule 1h":
                held = self.team.message("st2", "later", "--schedule", "1h")["message_id"]
            self.command(f"message {verb} --json", held)
        for line in ("msg --json user note", "reply --json st1 thanks", "message list --json", "inbox --json"):
            self.command(line)
        for line in ("message nobody hi", "message st1", "message st1 hi --steer --interrupt", "nosuch"):
            self.command(line)

    def _threads(self):
        self._thread = self.command("thread create --json plan --with st1,st2")["thread_id"]
        self.command("message --json hello --thread", self._thread)
        self.command("thread show --json", self._thread)
        self.command("threads --json")

    def _dialogs(self):
        self.team.wait_status(self.team.message("st2", "first")["message_id"], "delivered")
        for ask, answer in (
            (lambda: self.command("send --json st2 {ask}"), lambda: self.command("answer --json st2 1")),
            (lambda: self.socket("send", text="{ask}", sender="user"), self._answer_by_socket),
        ):
            self.second.wait_free()
            ask()
            self.second.wait_state("prompt")
            self.command("asks --json")
            self.door("asks", name="st2")
            self.command("wait --json st2 --until idle --timeout 0.1")
            answer()
        self.second.wait_free()

    def _answer_by_socket(self):
        self.socket("answer", choice="1", dialog=self.socket("asks")["dialog"]["dialog"])

    def _door_requests(self):
        held = self.door("send", **SEND)[0]["receipts"][0]["message_id"]
        self.door("send", body=b"hi", target="st2", wait=True)
        self.door("send", body=b"hi", thread=self._thread)
        self.door("reply", body=b"hi", target="user")
        self.door("standing", ids=[held])
        self.door("show", message_id=held)
        listing = {"channel": "project", "everywhere": False, "statuses": ["queued"], "system": True, "limit": 9}
        self.door("list_messages", target="st2", **listing)
        self.door("edit", message_id=held, **EDITS)
        self.door("cancel", ids=[held])
        again = self.door("requeue", message_id=held, **EDITS)[0][0]["message_id"]
        self.door("push", message_id=again, mode="steer", force=False)
        self.door("send", body=b"hi", target="st2", not_before=LATER)
        self.door("clear", target="st2", channel="project")
        self.door("read_inbox", thread=self._thread, peek=True)
        self.door("create_thread", title="ours", members="st2")
        self.door("show_thread", thread=self._thread)
        for op in ("list_threads", "whoami", "list_names", "status", "nosuch"):
            self.door(op)
        self.door("list_peers", everyone=True)
        self.door("explain", name="st2")
        self.door("capture", name="st2", ansi=True)
        self.door("wait_for_state", name="st2", states=["idle"], timeout=60.0)
        self.door("logs", name="st2", limit=9)
        self.door("audit", limit=99)
        self.door("list_events", limit=99, follow=False)
        self.door("register", name="other", channel="project")
        self.door("unregister", name="st2", force=True)
        self.door("retarget", name="st2", to="st1")
        self.door("send_raw", name="st2", text="hi")
        self.door("answer", name="st2", choice="1", dialog="ask_0")
        self.door("stop", names=["st2"])

    def _looks(self):
        self.second.wait_free()
        for line in ("peers", "status", "explain st2", "logs st2", "audit", "config show", "doctor"):
            self.command(f"{line} --json")
        for line in (
            "events --json --limit 500",
            "capture st2",
            "config path",
            "config get run.notify",
            "config get nosuch",
        ):
            self.command(line)
        self.socket("status", deliver_within=0.1)
        self.socket("explain")
        self.socket("capture", ansi=True, after=0, within=1)
        self.socket("notify", text="hello")
        self.socket("attach", size=[24, 80, 0, 0], env={"TERM": "xterm"}, tty="", settings=[])
        self.socket("nosuch")

    def _ends(self):
        self.command("message clear --json st2")
        self.socket("stop")
        self.second.wait_state("exited")
        for line in ("wait st2 --until idle", "retarget --json st2 --to st1", "unregister --json st2 --force"):
            self.command(line)
        for line in ("run -d no-such-program", "run -d /dev/null", "stop", "stop --all", "register --json editor"):
            self.command(line)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Team(Path(folder))) as own_team:
        print(*sorted(declared() | Tour(own_team).run()), sep="\n")
