"""Turns the name of a key, as programs' settings spell it, into what a terminal sends for that key.

A key with a modifier is sent in the kitty keyboard protocol's form, which alone tells Ctrl-Enter from Enter and Ctrl-J
from a line feed. Programs that know the protocol read that form whether or not they have asked for it.
"""

import re

from rsup.vt.keys import ALT, CTRL, SHIFT

MODIFIERS = {"shift": SHIFT, "ctrl": CTRL, "control": CTRL, "alt": ALT, "opt": ALT, "option": ALT, "meta": ALT}
CODES = {"tab": 9, "enter": 13, "return": 13, "esc": 27, "escape": 27, "space": 32}
# F1 to F4 have no form on which terminals agree.
FUNCTION_KEYS = {"f5": 15, "f6": 17, "f7": 18, "f8": 19, "f9": 20, "f10": 21, "f11": 23, "f12": 24}


def encode(name: str) -> str | None:
    """`name` is such as `ctrl+j`, `alt-enter`, or the chord `ctrl+x ctrl+s`. None if it is unknown, or types text."""
    presses = [_press(word) for word in name.lower().split()]
    if not presses or None in presses or str(presses[0]).isprintable():
        return None
    return "".join(map(str, presses))


def _press(word: str) -> str | None:
    *held, key = re.split(r"[+-](?=.)", word)
    if not set(held) <= MODIFIERS.keys():
        return None
    modifiers = sum({MODIFIERS[each] for each in held})
    if key in FUNCTION_KEYS:
        return f"\x1b[{FUNCTION_KEYS[key]};{modifiers + 1}~" if modifiers else f"\x1b[{FUNCTION_KEYS[key]}~"
    if key not in CODES and len(key) != 1:
        return None
    code = CODES.get(key) or ord(key)
    if modifiers == SHIFT and key not in CODES:
        return key.upper()
    return f"\x1b[{code};{modifiers + 1}u" if modifiers else chr(code)
