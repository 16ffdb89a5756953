"""Fits rsup's line into one row. All of it is printable, and the cursor is always in view."""

from typing import NamedTuple

from rsup.supervisor.keyboard.actions import Context
from rsup.supervisor.keyboard.editor import Editor
from rsup.vt.text import ELLIPSIS, clip, graphemes, printable, width

GAP = "  "
CHARACTERS_PER_COLUMN = 16  # bounds the work on a long line; the longest emoji has five


class Line(NamedTuple):
    spans: tuple[tuple[str, bool], ...]  # text, and whether it is dim
    cursor: int  # a column, from 0


def plain(text: str, hint: str, columns: int) -> Line:
    return _fit([(printable(text), False), (hint and GAP + hint, True)], width(text), columns)


def edited(prompt: str, editor: Editor, hint: str, columns: int) -> Line:
    """The text, scrolled to its cursor. An error may take two thirds of the row; the hint gets what is left."""
    error = editor.error and f"{GAP}[error: {printable(editor.error)}]"
    room = max(columns - len(prompt) - min(width(error), columns * 2 // 3), 1)
    reach = columns * CHARACTERS_PER_COLUMN
    after = printable(editor.after[:reach])
    before = _tail(printable(editor.before[-reach:]), room - max(min(width(after), room // 3), 1))
    text = prompt + before + clip(after, room - width(before))
    return _fit([(text, False), (error, False), (GAP + printable(hint), True)], len(prompt) + width(before), columns)


def roster(editor: Editor, context: Context) -> str:
    """The peers and their states: those that the line names or may yet name, else all."""
    peers, stem = context.peers(), editor.stem()
    if stem is None:
        named = editor.text.lower().split(maxsplit=1)[:1]
        fitting = [peer for peer in peers if named and peer[0].lower() in named[0].split(",")]
    else:
        fitting = [peer for peer in peers if peer[0].lower().startswith(stem.lower())]
    return " · ".join(f"{name} {state}" for name, state in fitting or peers) or "no other agents"


def _tail(text: str, columns: int) -> str:
    if width(text) <= columns:
        return text
    kept, used = "", len(ELLIPSIS)
    for grapheme in reversed(list(graphemes(text))):
        used += width(grapheme)
        if used > columns:
            break
        kept = grapheme + kept
    return ELLIPSIS + kept if columns > 0 else ""


def _fit(spans: list[tuple[str, bool]], cursor: int, columns: int) -> Line:
    fitted: list[tuple[str, bool]] = []
    room = columns
    for text, dim in spans:
        shown = clip(text, room)
        if shown.strip(" " + ELLIPSIS) or (shown and not fitted):
            fitted.append((shown, dim))
            room -= width(shown)
        if shown != text:
            break
    return Line(tuple(fitted), max(min(cursor, columns - 1), 0))
