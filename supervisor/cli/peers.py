"""`rsup peers`."""

import time

import click

from rsup.supervisor import durations
from rsup.supervisor.cli.common import caller, home_as_tilde, json_option, say, say_json, say_table
from rsup.supervisor.requests.peers import PeerRow, list_peers


@click.command()
@click.option("--all", "everyone", is_flag=True, help="Also those that exited over an hour ago.")
@json_option
def peers(everyone: bool, as_json: bool) -> None:
    """List the agents and what each is doing.

    \b
    Example:
      rsup peers --json | jq -r '.[] | select(.state == "idle") | .name'
    """
    rows = caller().call(list_peers, everyone=everyone)
    if as_json:
        return say_json(rows)
    if not rows:
        return say("No peers. Start one with `rsup run claude`, or see `rsup demo`.")
    say_table([("NAME", "KIND", "STATE", "FOR", "QUEUED", "FOLDER", "TITLE"), *map(_cells, rows)])
    for row in rows:
        if trouble := row["fault"] or ("" if row["answering"] else row["detail"]):
            say(f"{row['name']}: {trouble}; see `rsup status`", err=True)
    return None


def _cells(row: PeerRow) -> tuple[object, ...]:
    name = ",".join([row["name"], *row["aliases"]]) + " (you)" * row["self"]
    state, age = row["state"] + "+draft" * row["draft"], durations.brief(time.time() - row["since"])
    return name, row["kind"], state, age, row["queued"], home_as_tilde(row["cwd"]), row["title"]
