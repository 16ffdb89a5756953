"""Splits what a terminal sends into keys, text, pastes, mouse and focus events, and answers to queries.

Joined, the events' bytes are the input, unchanged. Only an unfinished sequence is held, and it is short:
text, pastes and long answers come out in pieces as they arrive. A key has one name in the legacy, kitty
(https://sw.kovidgoyal.net/kitty/keyboard-protocol/) and modifyOtherKeys encodings.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from rsup.vt.sequences import ESC

PASTE_START = b"\x1b[200~"
PASTE_END = b"\x1b[201~"


class Kind(Enum):
    TEXT = auto()  # a run of plain bytes, which may end inside a UTF-8 character
    KEY = auto()
    RELEASE = auto()
    MODIFIER = auto()  # Shift, Caps Lock and the like, on their own
    PASTE = auto()  # a piece of a bracketed paste, markers included
    PASTE_END = auto()  # its last piece
    CLICK = auto()  # a mouse button goes down
    MOUSE = auto()
    FOCUS_IN = auto()
    FOCUS_OUT = auto()
    ANSWER = auto()


class Event(NamedTuple):
    kind: Kind
    data: bytes
    key: str = ""  # "a", "enter", "ctrl-alt-left"; empty if unknown
    text: str = ""  # what the key types
    caps: tuple[str, ...] = ()  # what is written on the key, which pairs a release with its press


SHIFT, ALT, CTRL, CAPS_LOCK, NUM_LOCK = 1, 2, 4, 64, 128
MODIFIER_NAMES = {CTRL: "ctrl-", ALT: "alt-", 8 | 16 | 32: "super-", SHIFT: "shift-"}
RELEASED = 3

NAMED_CODES = {9: "tab", 13: "enter", 27: "esc", 127: "backspace"}
KEYPAD = [*"0123456789./*-+", "enter", "=", ",", "left", "right", "up", "down"]
KEYPAD += ["pageup", "pagedown", "home", "end", "insert", "delete"]
KITTY_CODES = NAMED_CODES | {8: "backspace"} | dict(enumerate(KEYPAD, 57399))
KITTY_MODIFIERS = frozenset([57358, 57359, 57360, *range(57441, 57455)])
KITTY_FUNCTIONS = range(57344, 63744)
LETTER_KEYS = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end", "Z": "shift-tab"}
TILDE_KEYS = {1: "home", 2: "insert", 3: "delete", 4: "end", 5: "pageup", 6: "pagedown", 7: "home", 8: "end"}
ANSWER_FINALS = "Rcnty"

_TOKEN = re.compile(
    rb"""(?P<text>[^\x00-\x1f\x7f]+)
    | (?P<control>[^\x1b])
    | (?P<mouse>\x1b\[M[^\x00-\x1f]{3})
    | (?P<unfinished>\x1b(?:\[M[^\x00-\x1f]{0,2}|\[[0-?]{0,128}[ -/]{0,4}|[O\]P_])?\Z)
    | \x1b\[(?P<parameters>[0-?]{0,128})[ -/]{0,4}(?P<csi>[@-~])
    | (?P<broken>\x1b\[[0-?]{0,128})
    | \x1bO(?P<ss3>[@-~])
    | (?P<string>\x1b(?:\][0-9]|P[0-9>!]|_G))
    | \x1b(?P<alt>[^\x1b\x80-\xff])
    | (?P<meta>\x1b(?=[\x80-\xff]))
    | (?P<esc>\x1b)""",
    re.VERBOSE,
)
_STRING_BODY = re.compile(rb"[^\x00-\x1f]*(?P<end>\x07|\x1b\\)?")


class Decoder:
    def __init__(self) -> None:
        self.held = b""
        self._in_string = False
        self._paste_tail: bytes | None = None  # in a paste, its last bytes: they may begin the end marker

    @property
    def between_keys(self) -> bool:
        return not self.held and not self._in_string and self._paste_tail is None

    def feed(self, data: bytes) -> list[Event]:
        data, self.held = self.held + data, b""
        events: list[Event] = []
        event: Event | None
        at = 0
        while at < len(data) and not self.held:
            if self._paste_tail is not None:
                event = self._paste(data, at, self._paste_tail)
            else:
                event = self._string(data, at) if self._in_string else self._token(data, at)
            if event:
                events.append(event)
                at += len(event.data)
        return events

    def flush(self) -> list[Event]:
        """Silence followed, so what is held was a key of its own: Esc, or Alt and a character."""
        data, self.held = self.held, b""
        if not data:
            return []
        self._in_string = False
        if data == ESC:
            return [_legacy(data)]
        return [_legacy(data, ALT) if len(data) == 2 else Event(Kind.KEY, data)]

    def _token(self, data: bytes, at: int) -> Event | None:
        match = _TOKEN.match(data, at)
        assert match  # every byte starts one of the tokens
        token = match[0]
        match match.lastgroup:
            case "text":
                return Event(Kind.TEXT, token)
            case "control" | "esc":
                return _legacy(token)
            case "alt":
                return _legacy(token, ALT)
            case "csi" if token == PASTE_START:
                self._paste_tail = b""
                return Event(Kind.PASTE, token)
            case "csi":
                return _csi(token, match["parameters"].decode(), match["csi"].decode())
            case "ss3":
                return _named(token, (LETTER_KEYS | {"M": "enter"}).get(match["ss3"].decode(), ""))
            case "mouse":
                return _mouse(token, token[3] - 32)
            case "string":
                self._in_string = True
                return Event(Kind.ANSWER, token)
            case "unfinished":
                self.held = token
                return None
        return Event(Kind.KEY, token)

    def _string(self, data: bytes, at: int) -> Event | None:
        """More of an OSC, DCS or APC answer. Any control ends it, so a broken one cannot keep the keyboard."""
        match = _STRING_BODY.match(data, at)
        assert match  # it may be empty
        if match[0]:
            self._in_string = not match["end"]
            return Event(Kind.ANSWER, match[0])
        if data[at : at + 2] == ESC:
            self.held = ESC
        else:
            self._in_string = False
        return None

    def _paste(self, data: bytes, at: int, tail: bytes) -> Event:
        straddling = (tail + data[at : at + len(PASTE_END) - 1]).find(PASTE_END)
        found = at - len(tail) + straddling if straddling >= 0 else data.find(PASTE_END, at)
        if straddling >= 0 or found >= 0:
            self._paste_tail = None
            return Event(Kind.PASTE_END, data[at : found + len(PASTE_END)])
        self._paste_tail = (tail + data[at:])[1 - len(PASTE_END) :]
        return Event(Kind.PASTE, data[at:])


def _legacy(data: bytes, modifiers: int = 0) -> Event:
    code = data[-1]
    if code in NAMED_CODES:
        return _named(data, NAMED_CODES[code], modifiers)
    if code < 0x20:
        return _named(data, chr(code + 0x40).lower() if code else "space", modifiers | CTRL)
    return _named(data, chr(code), modifiers)


def _named(data: bytes, name: str, modifiers: int = 0, kind: Kind = Kind.KEY) -> Event:
    held = "".join(prefix for bits, prefix in MODIFIER_NAMES.items() if modifiers & bits)
    return Event(kind, data, name and held + name, "", (name,))


def _mouse(data: bytes, button: int) -> Event:
    """Bit 32 is motion, bit 64 the wheel, and button 3 a release."""
    return Event(Kind.MOUSE if button & (32 | 64) or button & 3 == 3 else Kind.CLICK, data)


def _csi(data: bytes, parameters: str, final: str) -> Event:
    if parameters.startswith(("?", ">", "=")) or final in ANSWER_FINALS:
        return Event(Kind.ANSWER, data)
    if final in "IO" and not parameters:
        return Event(Kind.FOCUS_IN if final == "I" else Kind.FOCUS_OUT, data)
    fields = [[int(n) if n.isdigit() else 0 for n in field.split(":")] for field in parameters.lstrip("<").split(";")]
    codes, state, extra, *_ = *fields, [0], [0]
    if final == "m":
        return Event(Kind.MOUSE, data)
    if final == "M":
        return _mouse(data, codes[0] if parameters.startswith("<") else codes[0] - 32)
    modifiers = max(state[0] - 1, 0)
    kind = Kind.RELEASE if state[1:2] == [RELEASED] else Kind.KEY
    if final == "u":
        return _coded(data, kind, modifiers, codes, "".join(map(_character, extra)))
    if final == "~" and codes[0] == 27:
        return _coded(data, kind, modifiers, extra, "")
    return _named(data, TILDE_KEYS.get(codes[0], "") if final == "~" else LETTER_KEYS.get(final, ""), modifiers, kind)


def _coded(data: bytes, kind: Kind, modifiers: int, codes: list[int], text: str) -> Event:
    """A key given by number: its own, then perhaps its shifted one and its one on a US keyboard."""
    code, shifted, base, *_ = *codes, 0, 0
    if code in KITTY_MODIFIERS:
        return Event(Kind.MODIFIER, data)
    name = KITTY_CODES.get(code) or ("" if code in KITTY_FUNCTIONS else _character(code))
    if len(name) != 1 and not text:
        return _named(data, name, modifiers, kind)
    typed = (modifiers & SHIFT and _character(shifted)) or name
    caps = (name.lower(), typed.lower())
    if not modifiers & ~(SHIFT | CAPS_LOCK | NUM_LOCK):
        upper = bool(modifiers & SHIFT) != bool(modifiers & CAPS_LOCK)
        text = text or (typed.upper() if upper else typed.lower() if modifiers & CAPS_LOCK else typed)
        return Event(kind, data, text, text, caps)
    if not typed.isascii():
        typed = _character(base) or typed  # Ctrl-С on a Russian layout is Ctrl-C
    if not typed.isalpha():
        modifiers &= ~SHIFT  # spent on reaching the symbol
    return _named(data, "space" if typed == " " else typed.lower(), modifiers, kind)._replace(caps=caps)


def _character(code: int) -> str:
    return chr(code) if 0x20 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else ""
