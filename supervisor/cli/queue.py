"""The verbs of `rsup message`, which show and change the queue."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args

import click

from rsup.supervisor import durations
from rsup.supervisor.cli import outcomes
from rsup.supervisor.cli.common import (
    caller,
    columns,
    complete_ids,
    complete_names,
    json_option,
    one_line,
    say,
    say_json,
)
from rsup.supervisor.cli.message import (
    FORCE_HELP,
    channel_option,
    chosen_channel,
    gate_option,
    schedule_option,
    worktree_option,
)
from rsup.supervisor.cli.wait import message_wait
from rsup.supervisor.errors import UsageError
from rsup.supervisor.messages import guards
from rsup.supervisor.messages.labels import Record
from rsup.supervisor.messages.notices import NO_REPLY
from rsup.supervisor.requests.message.edit import (
    Canceled,
    Changes,
    cancel_messages,
    clear_messages,
    edit_message,
    push_message,
    requeue_message,
)
from rsup.supervisor.requests.message.list import list_messages, show_message
from rsup.supervisor.store.mail import Status
from rsup.vt.text import printable

LEFT_OUT = {
    "older": "older (raise --limit)",
    "elsewhere": "in other channels (--all)",
    "system": "from rsup itself (--system)",
}
UNCLIPPED_WIDTH = 200

id_argument = click.argument("message_id", metavar="ID", shell_complete=complete_ids)
target_argument = click.argument("target", required=False, shell_complete=complete_names)


@click.command("list")
@target_argument
@click.option("--all", "everywhere", is_flag=True, help="Every channel.")
@channel_option
@worktree_option
@click.option(
    "--status", "statuses", multiple=True, type=click.Choice(get_args(Status)), help="Only these; repeatable."
)
@click.option("--system", is_flag=True, help="Also rsup's own notices and commands.")
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=200, show_default=True)
@json_option
def list_(channel: str | None, worktree: Path | None, as_json: bool, **filters: Any) -> None:
    """List the newest messages in this channel, or to TARGET.

    \b
    Example:
      rsup message list cx1 --status queued
    """
    listing = caller().call(list_messages, channel=chosen_channel(channel, worktree), **filters)
    if as_json:
        say_json(listing["messages"])
    else:
        say("\n".join(_listed(listing["messages"], filters["everywhere"])) or "No messages.")
    if listing["left_out"]:
        say(
            "Left out: " + ", ".join(f"{count} {LEFT_OUT[why]}" for why, count in listing["left_out"].items()),
            err=as_json,
        )


def _listed(messages: list[Record], by_channel: bool) -> list[str]:
    lines, channel, now, limit = [], None, time.time(), columns() or UNCLIPPED_WIDTH
    for record in sorted(messages, key=lambda record: record["channel"]) if by_channel else messages:
        if by_channel and channel != (channel := record["channel"]):
            lines.append(one_line(f"#{channel}", limit))
        age, reason = durations.brief(now - record["created_at"]), f"  ({record['reason']})" * bool(record["reason"])
        head = f"{record['message_id']}  {record['status']:9}  {record['sender']} → {record['to']}  {age} ago{reason}"
        lines += [one_line(head, limit), one_line(f"  {record['text']}", limit)]
    return lines


@click.command()
@id_argument
@json_option
def show(message_id: str, as_json: bool) -> None:
    """Show a message, its timeline, and its reply or what stands in its way.

    \b
    Example:
      rsup message show msg_3fa
    """
    shown = caller().call(show_message, message_id=message_id)
    if as_json:
        return say_json(shown)
    record: dict[str, Any] = dict(shown["message"])
    delivery = shown["delivery"]
    text = record.pop("text")
    record |= {key: record[key] and durations.moment(record[key]) for key in ("created_at", "updated_at", "schedule")}
    record["conditions"] = ", ".join(_condition(**each) for each in record["conditions"])
    record |= {key: "yes" if record[key] else "no" for key in ("force", "enter")}
    lines = [f"{key:12}{printable(str(value))}" for key, value in record.items() if value not in (None, "")]
    lines += ["", *(f"  {line}" for line in printable(text, keep_lines=True).split("\n")), "", "Timeline:"]
    lines += [
        f"  {durations.moment(event['at'])}  {event['event']}  {event['detail']}".rstrip()
        for event in shown["timeline"]
    ]
    if outcome := shown.get("outcome"):
        reply = printable(shown["reply"] or "", keep_lines=True).splitlines()
        lines += ["", "Reply:" if reply else f"No reply: {NO_REPLY[outcome]}", *(f"  {line}" for line in reply)]
    if delivery:
        lines += ["", "Delivery check:", *(f"  {row['row']:10}{row['reason'] or 'ok'}" for row in delivery["check"])]
        lines += [
            f"Verdict: {delivery['verdict']}",
            *([f"To clear it: {delivery['remedy']}"] if delivery["remedy"] else []),
        ]
    return say("\n".join(lines))


def _condition(peer: str, state: str | None, seconds: float) -> str:
    return f"when {peer} {state} {durations.exact(seconds)}" if state else f"after {peer}"


def _edit_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        click.option("--enter/--no-enter", default=None, help="Press Enter, or leave the text in the composer."),
        click.option("--force/--no-force", default=None, help=FORCE_HELP),
        click.option("--no-schedule", is_flag=True, help="Lift the schedule."),
        schedule_option,
        gate_option,
        click.option("--text", help="The new text."),
        id_argument,
    ):
        command = option(command)
    return command


def _changes(text: str | None, no_schedule: bool, **flags: Any) -> Changes:
    changes = Changes(**flags)
    if no_schedule and changes.not_before:
        raise UsageError("give --schedule or --no-schedule, not both")
    if text is not None:
        changes = changes._replace(body=os.fsencode(text))
        guards.check_body(changes.body)
    return changes._replace(not_before=0) if no_schedule else changes


@click.command()
@_edit_options
def edit(message_id: str, as_json: bool, **flags: Any) -> None:
    """Change a queued message.

    \b
    Example:
      rsup message edit msg_3fa --text "Use the other branch." --no-schedule
    """
    if (changes := _changes(**flags)) == Changes():
        raise UsageError("nothing to change: give --text, --on, --schedule, --force, --enter or one of their opposites")
    outcomes.say_receipts(caller().call(edit_message, message_id=message_id, changes=changes), as_json)


@click.command()
@_edit_options
def requeue(message_id: str, as_json: bool, **flags: Any) -> None:
    """Send a copy of a final message, under a new id.

    \b
    Example:
      rsup message requeue msg_3fa --on any
    """
    outcomes.say_receipts(caller().call(requeue_message, message_id=message_id, changes=_changes(**flags)), as_json)


def _push_command(mode: Literal["steer", "interrupt"], summary: str) -> click.Command:
    @click.command(mode, help=f"{summary}\n\n\b\nExample:\n  rsup message {mode} msg_3fa")
    @id_argument
    @click.argument("text", nargs=-1, metavar="")
    @click.option("--force", is_flag=True, help=FORCE_HELP)
    @json_option
    def push(message_id: str, text: tuple[str, ...], force: bool, as_json: bool) -> None:
        if text:
            raise UsageError(f'{mode} takes one queued message\'s id. For new text: rsup message NAME --{mode} "text"')
        outcomes.say_receipts(caller().call(push_message, message_id=message_id, mode=mode, force=force), as_json)

    return push


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True, shell_complete=complete_ids)
@json_option
def cancel(ids: tuple[str, ...], as_json: bool) -> None:
    """Cancel queued messages. Exits 1 if any could not be.

    \b
    Example:
      rsup message cancel msg_3fa msg_91c
    """
    _say_canceled(caller().call(cancel_messages, ids=ids), as_json)


@click.command()
@target_argument
@channel_option
@worktree_option
@json_option
def clear(target: str | None, channel: str | None, worktree: Path | None, as_json: bool) -> None:
    """Cancel every queued message to TARGET, or in this channel. The user's unread mail stays, unless TARGET is user.

    \b
    Example:
      rsup message clear cx1
    """
    if target == "":  # an unset variable must not clear the whole channel
        raise UsageError("TARGET is empty, so nothing was canceled")
    _say_canceled(caller().call(clear_messages, target=target, channel=chosen_channel(channel, worktree)), as_json)


def _say_canceled(results: list[Canceled], as_json: bool) -> None:
    if as_json:
        say_json(results)
    elif not results:
        say("Nothing to cancel.")
    for result in results:
        if "error" in result:
            say(f"rsup: {result['error']}", err=True)
        elif not as_json:
            say(f"{result['message_id']} canceled")
    sys.exit(any("error" in result for result in results))


COMMANDS: dict[str, click.Command] = {
    "list": list_,
    "show": show,
    "status": show,
    "wait": message_wait,
    "edit": edit,
    "steer": _push_command("steer", "Type a queued message now, into the running turn."),
    "interrupt": _push_command("interrupt", "Stop the recipient's turn, and start a new one with a queued message."),
    "requeue": requeue,
    "cancel": cancel,
    "clear": clear,
}
