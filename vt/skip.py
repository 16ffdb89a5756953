"""Leaves out output that later output makes irrelevant, so that the screen ends up exactly the same for less work.

A *setting* is a sequence whose effect outlasts a clear: margins, modes, character sets, tab stops, the saved cursor.
Between two settings, output changes only the cells of one screen, the cursor and the pen. A clear with a move home, or
two screenfuls of plain lines, fixes the first two whatever came before. The pen is carried over.
"""

import re
from collections.abc import Iterable
from itertools import groupby

from rsup.vt.sequences import ESC, NUMBERS, OSC_REST, last_boundary

# How Claude Code resets the margins without moving the cursor.
_RESET_MARGINS = b"\x1b7\x1b[r\x1b8"
# Saying one of these again changes nothing, apart from where the cursor is saved, and none undoes another.
_REPEATABLE = frozenset({_RESET_MARGINS, b"\x1b[?1049h", b"\x1b[?7h", b"\x1b(B"})
_SETTING = re.compile(
    rb"\x1b(?:\[(?:%b[ghlrsu]|!p|\?(?:[0-9]*+;)*?0*(?:[67]|47|104[789])(?:;%b)?[hl])"
    rb"|7\x1b\[r\x1b8|[78Hc]|[()][0AB]|#8)" % (NUMBERS, NUMBERS)
)
_PEN = re.compile(rb"\x1b(?:\[[0-;]*+m|\]8;%b)" % OSC_REST)
_CLEAR = b"\x1b[2J"
_HOMES = (b"\x1b[H", b"\x1b[1;1H")
_HOME_AFTER_CLEAR = (*_HOMES, b"\x1b[3J\x1b[H")
_NOT_PLAIN = re.compile(rb"\x1b(?!\[[0-;]*+[mK]|\(B|\]8;[ -~]*+(?:\x07|\x1b\\)|\\)")


def shorten(data: bytes, rows: int, has_margins: bool) -> bytes:
    """Output with the same effect as `data` on a screen of `rows` that starts with or without margins."""
    parts, start = [], 0
    for setting in _effective(_SETTING.finditer(data)):
        parts += [_shorten_stretch(data[start : setting.start()], rows, has_margins), setting[0]]
        start = setting.end()
        if setting[0] in (_RESET_MARGINS, b"\x1b[r", b"\x1bc"):
            has_margins = False
        elif setting[0].endswith(b"r"):
            has_margins = True
    parts.append(_shorten_stretch(data[start:], rows, has_margins))
    return b"".join(parts)


def settings_and_pen(data: bytes) -> bytes:
    """The little that is worth keeping of output that has to be dropped. This one is not exact."""
    return b"".join(_last_of_each(_SETTING.findall(data))[-256:] + _pen(data)[-256:])


def _effective(settings: Iterable[re.Match[bytes]]) -> list[re.Match[bytes]]:
    """Of a row of repeatable settings, only the first and last of each kind matter."""
    effective: list[re.Match[bytes]] = []
    for repeatable, group in groupby(settings, lambda setting: setting[0] in _REPEATABLE):
        matches = list(group)
        if repeatable:
            first, last = {match[0]: match for match in reversed(matches)}, {match[0]: match for match in matches}
            matches = sorted({*first.values(), *last.values()}, key=re.Match.start)
        effective += matches
    return effective


def _shorten_stretch(data: bytes, rows: int, has_margins: bool) -> bytes:
    cut = max(_last_clear(data), 0 if has_margins else _last_screenfuls(data, rows))
    if cut <= 0:
        return data
    skipped = data[:cut]
    if b"\x0e" in skipped or b"\x0f" in skipped:  # SO and SI are settings too, but would slow the search for the rest.
        return data
    # CAN, in case what comes before was cut short by a sequence that is now left out.
    return b"\x18" + b"".join(_pen(skipped)) + data[cut:]


def _last_clear(data: bytes) -> int:
    end = len(data)
    while (end := data.rfind(_CLEAR, 0, end)) >= 0:
        if data.startswith(_HOME_AFTER_CLEAR, end + len(_CLEAR)):
            return end
        if data.endswith(_HOMES, 0, end):
            return data.rfind(ESC, 0, end)
    return 0


def _last_screenfuls(data: bytes, rows: int) -> int:
    """One screenful of line feeds takes the cursor to the bottom from anywhere, and the next scrolls every row away."""
    cut = len(data)
    for _ in range(2 * rows):
        if (cut := data.rfind(b"\n", 0, cut)) < 0:
            return 0
    cut = data.rfind(b"\r", 0, cut)
    if cut < 0 or _NOT_PLAIN.search(data, cut) or last_boundary(data, 0, cut) != cut:
        return 0
    return cut


def _pen(data: bytes) -> list[bytes]:
    """Sequences that leave the pen as `data` does."""
    reset = 0 if b"\x1b]8;" in data else max(0, data.rfind(b"\x1b[0m"))
    return _last_of_each(_PEN.findall(data, reset))


def _last_of_each(sequences: list[bytes]) -> list[bytes]:
    return list(dict.fromkeys(reversed(sequences)))[::-1]
