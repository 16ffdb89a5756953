"""Reads an open dialog's question and choices, and says which key brings it nearer to an answer."""

from typing import NamedTuple

from rsup.config.profile import Profile
from rsup.vt.view import View

MOST_ROWS_BETWEEN = 3  # a choice may wrap, or have a description
DETAIL_ROWS = 12


class Dialog(NamedTuple):
    question: str
    choices: tuple[str, ...]
    selected: int | None
    detail: str


def read_dialog(view: View, profile: Profile) -> Dialog | None:
    if not (rules := profile.screen and profile.screen.dialogs):
        return None
    rows = [(row, match) for row, line in enumerate(view.lines) if (match := rules.choice.search(line))]
    if not rows:
        return None
    first = len(rows) - 1
    while first and rows[first][0] - rows[first - 1][0] <= MOST_ROWS_BETWEEN + 1:
        first -= 1
    top, choices = rows[first][0], [match for _, match in rows[first:]]
    above = [line.strip() for line in view.lines[max(top - DETAIL_ROWS, 0) : top] if line.strip()]
    asked = next((row for row in range(len(above) - 1, -1, -1) if rules.question.search(above[row])), len(above) - 1)
    return Dialog(
        question=above[asked] if above else "",
        choices=tuple(match["text"].strip() for match in choices),
        selected=next((index for index, match in enumerate(choices) if match["selected"]), None),
        detail="\n".join(above[asked + 1 :]),
    )


def next_key(dialog: Dialog, profile: Profile, index: int) -> bytes:
    assert profile.screen and profile.screen.dialogs
    if dialog.selected == index:
        return b"\r"
    rules = profile.screen.dialogs
    return (rules.previous if dialog.selected is not None and index < dialog.selected else rules.next).encode()
