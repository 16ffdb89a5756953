"""Leaves out output that later output makes irrelevant, so that the screen ends up exactly the same for less work.

A *setting* is a sequence whose effect outlasts a clear: margins, modes, character sets, tab stops, the saved cursor.
Between two settings, output changes only the cells of one screen, the cursor and the pen. A clear with a move home, or
two screenfuls of plain lines, fixes the first two whatever came before. The pen is carried over.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from rsup.vt.sequences import ESC, LINK, RareSequences, last_boundary

# How Claude Code resets the margins without moving the cursor.
_RESET_MARGINS = b"\x1b7\x1b[r\x1b8"
# Saying one of these again changes nothing, apart from where the cursor is saved, and none undoes another.
_REPEATABLE = frozenset({_RESET_MARGINS, b"\x1b[?1049h", b"\x1b[?7h", b"\x1b(B"})
_PRIVATE_SETTING = re.compile(rb"\x1b\[\?(?!25[hl]|2026[hl])(?:[0-9]*+;)*?0*+(?:[67]|47|104[789])(?:;[0-9;]*+)?[hl]")
_SHORT_SETTING = re.compile(rb"\x1b[78H](?:(?<=7)\x1b\[r\x1b8)?")
_OTHER_SETTINGS = RareSequences(rb"\x1b(?:\[(?:[0-9;]*+[ghlrsu]|!p)|c|[()][0AB])", marks=b"ghlrsu!c()")
_SGR = re.compile(rb"\x1b\[[0-;]*+m")
_LINK = re.compile(LINK.encode())
_CLEAR = b"\x1b[2J"
_HOMES = (b"\x1b[H", b"\x1b[1;1H")
_HOME_AFTER_CLEAR = (*_HOMES, b"\x1b[3J\x1b[H")
_NOT_PLAIN = re.compile(rb"\x1b(?!\[[0-;]*+[mK]|\(B|\]8;[ -~]*+(?:\x07|\x1b\\)|\\)")


def shorten(data: bytes, rows: int, has_margins: bool) -> bytes:
    """Output with the same effect as `data` on a screen of `rows` that starts with or without margins."""
    parts, start = [], 0
    for setting in _effective(_settings(data)):
        parts += [_shorten_stretch(data[start : setting.start()], rows, has_margins), setting[0]]
        start = setting.end()
        if setting[0] in (_RESET_MARGINS, b"\x1b[r", b"\x1bc"):
            has_margins = False
        elif setting[0].endswith(b"r"):  # It may set none, but assuming so is safe.
            has_margins = True
    parts.append(_shorten_stretch(data[start:], rows, has_margins))
    return b"".join(parts)


def settings_and_pen(data: bytes) -> bytes:
    """The little that is worth keeping of output that has to be dropped. This one is not exact."""
    groups = (_last_of_each([match[0] for match in _settings(data)]), _pen(data))
    return b"".join(sequence for group in groups for sequence in group[-48:] if len(sequence) <= 64)


def _settings(data: bytes) -> Iterator[re.Match[bytes]]:
    found = [*_PRIVATE_SETTING.finditer(data), *_SHORT_SETTING.finditer(data), *_OTHER_SETTINGS.find(data)]
    end = 0
    for match in sorted(found, key=re.Match.start):
        if match.start() >= end:  # Otherwise it is the middle of _RESET_MARGINS.
            end = match.end()
            yield match


def _effective(settings: Iterable[re.Match[bytes]]) -> list[re.Match[bytes]]:
    """In a row of repeatable settings, only the first of each kind matters, and the last to save the cursor."""
    effective: list[re.Match[bytes]] = []
    for repeatable, group in groupby(settings, lambda setting: setting[0] in _REPEATABLE):
        matches = list(group)
        if repeatable:
            firsts = {match[0]: match for match in reversed(matches)}
            saves = [match for match in matches if match[0] == _RESET_MARGINS]
            matches = sorted({*firsts.values(), *saves[-1:]}, key=re.Match.start)
        effective += matches
    return effective


def _shorten_stretch(data: bytes, rows: int, has_margins: bool) -> bytes:
    cut = max(_last_clear(data), 0 if has_margins else _last_screenfuls(data, rows))
    if cut <= 0:
        return data
    # SO and SI choose a character set, unless they are inside a string.
    shift = max(data.rfind(b"\x0e", 0, cut), data.rfind(b"\x0f", 0, cut))
    if shift >= 0 and last_boundary(data, 0, shift) != shift:
        return data
    carried = [data[shift : shift + 1]] if shift >= 0 else []
    return b"".join(carried + _pen(data[:cut])) + data[cut:]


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
    since_reset = max(0, data.rfind(b"\x1b[0m"), data.rfind(b"\x1b[m"))
    return _last_of_each(_SGR.findall(data, since_reset)) + _LINK.findall(data)[-1:]


def _last_of_each(sequences: list[bytes]) -> list[bytes]:
    return list(dict.fromkeys(reversed(sequences)))[::-1]
