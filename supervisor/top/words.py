"""Turns facts into the lines of `rsup top`. Nothing is told by colour alone."""

import time
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

from rich.text import Text

from rsup.config.states import NEEDS_USER, State
from rsup.supervisor import durations
from rsup.supervisor.cli.common import home_as_tilde, one_line
from rsup.supervisor.messages.receipts import Receipt
from rsup.supervisor.requests.peers import PeerRow
from rsup.supervisor.top.feed import Item, Snapshot
from rsup.vt.text import printable, width

STYLES = {
    **dict.fromkeys(("prompt", "paused"), "bold yellow"),
    **dict.fromkeys(("failed", "stuck", "errored", "timed_out", "expired"), "bold red"),
    **dict.fromkeys(("working", "compacting", "delivered"), "green"),
    **dict.fromkeys(("queued", "claimed", "sent"), "yellow"),
    **dict.fromkeys(("exited", "canceled", "said"), "dim"),
}
WIDEST_CELL = 24
WIDEST_LAST_CELL = 300


def needs_user(peer: PeerRow) -> bool:
    return peer["state"] in NEEDS_USER or not peer["answering"]


def in_order(peers: Sequence[PeerRow]) -> list[PeerRow]:
    """Those that need the user first, the longest wait at the top; those that have exited last."""

    def place(peer: PeerRow) -> tuple[bool, bool, float]:
        return not needs_user(peer), peer["state"] == State.EXITED, peer["since"] if peer["state"] in NEEDS_USER else 0

    return sorted(peers, key=place)


def summary(snapshot: Snapshot) -> str:
    running = sum(bool(peer["socket"]) for peer in snapshot.peers)
    needy, unread = sum(map(needs_user, snapshot.peers)), len(_unread(snapshot))
    parts = ["rsup top", f"{running} running"]
    parts += [f"{needy} need{'s' * (needy == 1)} you"] * bool(needy) + [f"{unread} in your inbox"] * bool(unread)
    return " · ".join(parts)


def news(snapshot: Snapshot) -> Iterator[tuple[Hashable, str]]:
    """What the user should hear of, each under a key that lasts as long as it does.

    The text is empty for an attached agent, whose supervisor tells its own terminal.
    """
    for peer in snapshot.peers:
        if peer["state"] in NEEDS_USER:
            yield (
                (peer["name"], peer["since"]),
                "" if peer["attached"] else f"{peer['name']} {NEEDS_USER[peer['state']]}",
            )
    yield from ((item.id, f"{item.sender} wrote to you") for item in _unread(snapshot))


def agent_lines(peers: Sequence[PeerRow], now: float) -> list[Text]:
    """A heading, and a line for each."""
    heading = [(word, "dim") for word in (" ", "NAME", "KIND", "STATE", "FOR", "MAIL", "FOLDER", "TITLE")]
    return _table([heading, *(_agent_cells(peer, now) for peer in peers)])


def _agent_cells(peer: PeerRow, now: float) -> list[tuple[str, str]]:
    state = peer["state"] if peer["answering"] else "stuck"
    style, folder = STYLES.get(state, ""), home_as_tilde(peer["cwd"])
    return [
        ("!" * needs_user(peer), style),
        (peer["name"], "bold"),
        (peer["kind"], ""),
        (state, style),
        (durations.brief(now - peer["since"]) if peer["answering"] else "", ""),
        (str(peer["queued"] or ""), "yellow"),
        (folder if len(folder) <= 20 else f"…{folder[-19:]}", "dim"),
        (peer["fault"] or peer["title"] or peer["detail"], ""),
    ]


def conversation_lines(items: Sequence[Item]) -> list[Text]:
    return _table(
        [
            [
                (time.strftime("%H:%M", time.localtime(item.at)), "dim"),
                (f"{item.sender} → {item.to}" if item.to else item.sender, "bold"),
                (item.status, STYLES.get(item.status, "")),
                (item.text, "" if item.to else "dim"),
            ]
            for item in items
        ]
    )


def screen_lines(screen: str) -> list[Text]:
    """The pane is smaller than the screen, so blank rows shrink to one, and to none at the end."""
    rows = [Text.from_ansi(line) for line in screen.split("\n")]
    kept: list[Text] = []
    for blank, run in groupby(rows, lambda row: not row.plain.strip()):
        kept += [Text()] if blank else run
    return kept if kept[-1].plain else kept[:-1]


def why_no_screen(peer: PeerRow) -> str:
    if peer["registered"]:
        return f"rsup did not start {peer['name']}, so it has no screen."
    if not peer["socket"]:
        return f"{peer['name']} has exited. `rsup resume {peer['name']}` starts it again."
    return f"{peer['name']}'s supervisor does not answer. See `rsup status`."


def receipt(given: Receipt) -> str:
    return f"{given['message_id']} to {given['to']} is {given['status']}" + f": {given['reason']}" * bool(
        given["reason"]
    )


def _unread(snapshot: Snapshot) -> list[Item]:
    return [item for item in snapshot.conversation if (item.to, item.status) == ("user", "queued")]


def _table(rows: Sequence[Sequence[tuple[str, str]]]) -> list[Text]:
    """Each cell is its text and its style."""
    fixed = [[(one_line(text, WIDEST_CELL), style) for text, style in row[:-1]] for row in rows]
    widths = [max(width(text) for text, _ in column) for column in zip(*fixed, strict=True)]
    return [
        Text.assemble(
            *(
                (text + " " * (size - width(text) + 1 + (size > 1)), style)
                for (text, style), size in zip(cells, widths, strict=True)
            ),
            (printable(row[-1][0][:WIDEST_LAST_CELL]), row[-1][1]),
        )
        for cells, row in zip(fixed, rows, strict=True)
    ]
