"""What a terminal would answer, for a program that has none attached.

The answers claim only what the screen model can show and `Modes` can hand on to a terminal that attaches later.
"""

import re
from typing import NamedTuple

from rsup.vt import status
from rsup.vt.modes import ALTERNATE_SCREENS, ALTERNATE_SCROLL, INSERT, NEWLINE, SWITCHES, Modes

CURSOR_QUERIES = (b"\x1b[6n", b"\x1b[?6n")
_CELL_HEIGHT, _CELL_WIDTH = 16, 8
# xterm's default palette, on a dark background.
_DYNAMIC_COLOURS = {10: "e5e5e5", 11: "000000", 12: "e5e5e5"}
_BASIC_COLOURS = (
    *("000000", "cd0000", "00cd00", "cdcd00", "0000ee", "cd00cd", "00cdcd", "e5e5e5"),
    *("7f7f7f", "ff0000", "00ff00", "ffff00", "5c5cff", "ff00ff", "00ffff", "ffffff"),
)
_INDEXES = {b"%d" % index: index for index in range(256)}
_CAPABILITIES = {b"Co": b"256", b"colors": b"256", b"RGB": b"8/8/8"}
_FIXED_ANSWERS = {
    b"[c": b"\x1b[?62;22c",  # DA1: a VT220 with colour
    b"[0c": b"\x1b[?62;22c",
    b"[>c": b"\x1b[>1;10;0c",  # DA2
    b"[>0c": b"\x1b[>1;10;0c",
    b"[5n": b"\x1b[0n",  # DSR
    b"[>q": b"\x1bP>|rsup\x1b\\",  # XTVERSION
    b"[>0q": b"\x1bP>|rsup\x1b\\",
    b"[?996n": b"\x1b[?997;1n",  # the colour scheme is dark
    b"[16t": b"\x1b[6;%d;%dt" % (_CELL_HEIGHT, _CELL_WIDTH),
}


class Query(NamedTuple):
    sequence: bytes
    modes: Modes  # as they were when it was asked
    offset: int  # of its end, in all the output queued for the screen

    @property
    def is_status(self) -> bool:
        return self.sequence in (status.SUPPORTED, b"\x1b]7501;?\x07")


def answer(query: Query, size: tuple[int, int], cursor: tuple[int, int]) -> bytes:
    """The reply, or b"" where a terminal stays silent. `cursor` is the row and column, from 1."""
    if query.is_status:
        return status.SUPPORTED
    asked, modes, (rows, columns) = query.sequence[1:], query.modes, size
    if request := re.fullmatch(rb"\[(\??)([0-9]+)\$p", asked):
        private, mode = request[1], int(request[2])
        return b"\x1b[%b%d;%d$y" % (private, mode, _mode_state(modes, bool(private), mode))
    if request := re.fullmatch(rb"\](4|1[0-2]);(.*)(\x07|\x1b\\)", asked):
        return _colours(modes, int(request[1]), request[2].split(b";"), request[3])
    if request := re.fullmatch(rb"P\+q([0-9A-Fa-f;]*)\x1b\\", asked):
        return b"".join(map(_capability, request[1].split(b";")))
    if asked.startswith(b"P$q"):  # DECRQSS
        return b"\x1bP1$r%d q\x1b\\" % modes.cursor_shape if asked == b"P$q q\x1b\\" else b"\x1bP0$r\x1b\\"
    answers = {
        **_FIXED_ANSWERS,
        b"[6n": b"\x1b[%d;%dR" % cursor,
        b"[?6n": b"\x1b[?%d;%dR" % cursor,
        # Programs ask only at start-up, and those that push kitty flags still read plain keys. A terminal that
        # attaches later and lacks the protocol ignores the push.
        b"[?u": b"\x1b[?%du" % modes.keyboard[-1],
        b"[?4m": b"\x1b[>4;%dm" % modes.modify_other_keys,
        # Not xterm's spelling of that query, but the one that Gemini CLI sends.
        b"[>4;?m": b"\x1b[>4;%dm" % modes.modify_other_keys,
        b"[14t": b"\x1b[4;%d;%dt" % (rows * _CELL_HEIGHT, columns * _CELL_WIDTH),
        b"[18t": b"\x1b[8;%d;%dt" % size,
    }
    return answers.get(asked, b"")


def _mode_state(modes: Modes, private: bool, mode: int) -> int:
    """DECRPM's value: 0 unknown, 1 set, 2 reset."""
    if not private:
        known, on = mode in (INSERT, NEWLINE), mode in modes.ansi
    elif mode in ALTERNATE_SCREENS:
        known, on = True, modes.alternate_screen
    elif mode == ALTERNATE_SCROLL:
        known, on = True, bool(modes.alternate_scroll)
    else:
        # A program would come to rely on pixel positions, cluster widths, size reports or Windows keys.
        known, on = mode in SWITCHES - {1016, 2027, 2048, 9001}, mode in modes.private
    return (1 if on else 2) if known else 0


def _colours(modes: Modes, code: int, arguments: list[bytes], terminator: bytes) -> bytes:
    chosen = dict(modes.colours)
    replies = []
    for (number, index), value in colour_arguments(code, arguments):
        if value == b"?":
            default = _palette(index) if number == 4 else bytes.fromhex(_DYNAMIC_COLOURS[number])
            colour = chosen.get((number, index), b"rgb:%04x/%04x/%04x" % tuple(level * 257 for level in default))
            name = b"4;%d" % index if number == 4 else b"%d" % number
            replies.append(b"\x1b]%b;%b%b" % (name, colour, terminator))
    return b"".join(replies)


def colour_arguments(code: int, arguments: list[bytes]) -> list[tuple[tuple[int, int], bytes]]:
    """Pair each value in OSC 4, 10, 11 or 12 with its key in `Modes.colours`."""
    if code != 4:  # Each further value is for the next OSC number.
        return [((number, 0), value) for number, value in zip(range(code, 13), arguments, strict=False)]
    pairs = zip(arguments[::2], arguments[1::2], strict=False)
    return [((4, _INDEXES[index]), value) for index, value in pairs if index in _INDEXES]


def _palette(index: int) -> bytes:
    if index < 16:
        return bytes.fromhex(_BASIC_COLOURS[index])
    if index >= 232:
        return bytes([8 + 10 * (index - 232)] * 3)
    steps = ((index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6)
    return bytes(55 + 40 * step if step else 0 for step in steps)


def _capability(name: bytes) -> bytes:
    """XTGETTCAP, which spells names and values in hexadecimal."""
    for known, value in _CAPABILITIES.items():
        if name.lower() == known.hex().encode():
            return b"\x1bP1+r%b=%b\x1b\\" % (name, value.hex().upper().encode())
    return b"\x1bP0+r%b\x1b\\" % name
