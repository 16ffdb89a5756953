"""One line of text and a cursor, edited with readline's keys. It never grows past its limit."""

import codecs
import os
import re
from collections.abc import Callable, Iterable

from rsup.vt.keys import PASTE_END, PASTE_START, Event, Kind
from rsup.vt.text import graphemes

LIMIT = 100_000
TOO_LONG = f"over {LIMIT:,} characters; use rsup message --file"
NEW_LINE_KEYS = frozenset({"shift-enter", "alt-enter"})
REACH = 256  # how far from the cursor a grapheme is looked for


class Editor:
    def __init__(self) -> None:
        self.before = self.after = ""  # the text on each side of the cursor
        self.error = ""
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._paste = bytearray()
        self._choices: list[str] = []  # the names that Tab is going through, the one shown first

    @property
    def text(self) -> str:
        return self.before + self.after

    def edit(self, event: Event) -> bool:
        """Apply text, a piece of a paste or an editing key. False for any other key."""
        self._choices = []
        if event.kind is Kind.TEXT:
            self._insert(self._decode(event.data))
        elif event.kind in (Kind.PASTE, Kind.PASTE_END):
            self._collect(event)
        elif event.text or event.key in NEW_LINE_KEYS:
            self._insert(event.text or "\n")
        elif event.key in MOVES:
            text, cursor = self.text, len(self.before) + MOVES[event.key](self)
            self.before, self.after = text[:cursor], text[cursor:]
        elif event.key in ERASES:
            reach = ERASES[event.key](self)
            self.before, self.after = self.before[: len(self.before) + min(reach, 0)], self.after[max(reach, 0) :]
        else:
            return False
        return True

    def stem(self) -> str | None:
        """The part of a name that stands before the cursor, unless the cursor is past the first word."""
        return None if re.search(r"\s", self.before) else self.before.rpartition(",")[2].lstrip("@#")

    def complete(self, names: Iterable[str], ending: str) -> bool:
        """Finish the name at the cursor as far as it is certain, then go through the choices. False if none fits."""
        stem = self.stem()
        if stem is None:
            return False
        fitting = [name for name in names if name.lower().startswith(stem.lower())]
        common = os.path.commonprefix(fitting)  # noqa: RUF071 - names, not paths
        if self._choices:
            self._choices.append(self._choices.pop(0))
        elif not fitting:
            return False
        elif len(fitting) > 1 and len(common) <= len(stem):
            self._choices = fitting
        elif len(fitting) == 1 and not self.after:
            common += ending
        self.before = self.before.removesuffix(stem) + (self._choices[0] if self._choices else common)
        return True

    def _insert(self, text: str) -> None:
        room = max(LIMIT - len(self.before) - len(self.after), 0)
        self.before += text[:room]
        if len(text) > room:
            self.error = TOO_LONG

    def _collect(self, piece: Event) -> None:
        """A paste goes in whole or not at all."""
        if len(self._paste) <= 5 * LIMIT:  # more bytes than a full line can have
            self._paste += piece.data
        if piece.kind is Kind.PASTE:
            return
        pasted = self._paste.removeprefix(PASTE_START).removesuffix(PASTE_END).decode(errors="replace")
        self._paste.clear()
        if len(self.text) + len(pasted) > LIMIT:
            self.error = TOO_LONG
        else:
            self.before += re.sub("\r\n?", "\n", pasted)  # terminals paste a line break as CR


def _back(editor: Editor) -> int:
    return -len(["", *graphemes(editor.before[-REACH:])][-1])


def _forward(editor: Editor) -> int:
    return len(next(graphemes(editor.after[:REACH]), ""))


def _word_back(editor: Editor) -> int:
    return -_word_length(editor.before[::-1])


def _word_forward(editor: Editor) -> int:
    return _word_length(editor.after)


def _word_length(text: str) -> int:
    return len(text) - len(re.sub(r"\A\s*\S*", "", text))


def _start(editor: Editor) -> int:
    return -len(editor.before)


def _end(editor: Editor) -> int:
    return len(editor.after)


# How many characters each key moves over or erases, to the left if negative.
MOVES: dict[str, Callable[[Editor], int]] = {
    **dict.fromkeys(("left", "ctrl-b"), _back),
    **dict.fromkeys(("right", "ctrl-f"), _forward),
    **dict.fromkeys(("ctrl-left", "alt-left", "alt-b"), _word_back),
    **dict.fromkeys(("ctrl-right", "alt-right", "alt-f"), _word_forward),
    **dict.fromkeys(("home", "up", "ctrl-a"), _start),
    **dict.fromkeys(("end", "down", "ctrl-e"), _end),
}
ERASES: dict[str, Callable[[Editor], int]] = {
    **dict.fromkeys(("backspace", "shift-backspace", "ctrl-h"), _back),
    **dict.fromkeys(("delete", "ctrl-d"), _forward),
    **dict.fromkeys(("ctrl-w", "alt-backspace", "ctrl-backspace"), _word_back),
    "alt-d": _word_forward,
    "ctrl-u": _start,
    "ctrl-k": _end,
}
