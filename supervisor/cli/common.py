"""What commands share: the caller, printing that carries no escape sequence, and completion."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

from rsup.config.paths import Roster
from rsup.config.schema import ConfigError
from rsup.supervisor import authority, durations
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.requests.context import Caller
from rsup.vt.text import clip, printable, width

TIMED_OUT = 124
SAID_JSON = "said JSON"  # a key of the context's `meta`

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def caller(context: click.Context | None = None) -> Caller:
    given = (context or click.get_current_context()).find_root().params
    chosen = given.get("db") or given.get("local")
    return Caller(Roster.select(given.get("db"), bool(given.get("local"))) if chosen else None)


def require_right(deed: str) -> None:
    """For a command that makes no request. `deed` is its row in `authority.RIGHTS`."""
    asker = caller()
    if asker.door or "registered" not in authority.RIGHTS[deed]:  # otherwise no store need be opened to tell
        with asker.acting(deed):
            pass


def say(text: str = "", err: bool = False) -> None:
    click.echo(printable(text, keep_lines=True), err=err)


def say_json(value: object) -> None:
    if context := click.get_current_context(silent=True):
        context.meta[SAID_JSON] = True
    click.echo(json.dumps(value))


def columns() -> int | None:
    """The width to clip to: the terminal's, or `COLUMNS`. Output for a program is not clipped."""
    with suppress(KeyError, ValueError):
        return int(os.environ["COLUMNS"]) or None
    with suppress(OSError):
        return os.get_terminal_size().columns or None
    return None


def one_line(text: str, limit: int | None) -> str:
    if not limit:
        return printable(text)
    text = printable(text[: limit * 4])
    # No character takes over two columns, and measuring loads tables that take longer than the rest of the command.
    surely_fits = 2 * len(text) - len(text.encode("ascii", "ignore")) <= limit
    return text if surely_fits else clip(text, limit)


def say_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    sizes, limit = [max(map(width, column)) + 2 for column in list(zip(*cells, strict=True))[:-1]], columns()
    padded = (
        "".join(cell + " " * (size - width(cell)) for cell, size in zip(row, sizes, strict=True)) + last
        for *row, last in cells
    )
    click.echo("\n".join(one_line(line.rstrip(), limit) for line in padded))


def home_as_tilde(path: str) -> str:
    home = os.path.expanduser("~")
    return f"~{path[len(home) :]}" if f"{path}/".startswith(f"{home}/") else path


def parsed_by(parse: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    def callback(context: click.Context, parameter: click.Parameter, value: str | None) -> Any:
        try:
            return None if value is None else parse(value)
        except UsageError as error:
            raise click.BadParameter(str(error)) from None

    return callback


timeout_option = click.option(
    "--timeout", metavar="DURATION", callback=parsed_by(durations.parse), help="Give up after this long, and exit 124."
)
_channel_option = partial(click.option, "--channel", metavar="NAME", callback=parsed_by(lambda name: name.lstrip("#")))
own_channel_option = _channel_option(help="Its channel, if not this project's.")
only_channel_option = _channel_option(help="Only the agents in that channel.")


def complete_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from rsup.supervisor.requests.register import list_names

    cut = max(typed.rfind(mark) for mark in ",@#") + 1
    with suppress(RsupError, ConfigError, OSError):
        return [typed[:cut] + name for name in caller(context).call(list_names) if name.startswith(typed[cut:].lower())]
    return []


def complete_ids(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from rsup.supervisor.requests.message.list import list_messages

    with suppress(RsupError, ConfigError, OSError):
        listed = caller(context).call(list_messages, everywhere=True, system=True)["messages"]
        return [record["message_id"] for record in listed if record["message_id"].startswith(typed)]
    return []


def complete_threads(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from rsup.supervisor.requests.thread import list_threads

    with suppress(RsupError, ConfigError, OSError):
        return [each["thread_id"] for each in caller(context).call(list_threads) if each["thread_id"].startswith(typed)]
    return []


name_argument = click.argument("name", shell_complete=complete_names)
