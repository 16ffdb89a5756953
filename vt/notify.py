"""A notification for the person at the terminal. It leaves the screen alone, and its text stays text."""

import re
from base64 import b64encode
from collections.abc import Mapping

_TITLE = "rsup"
_MAX_CHARACTERS = 240
_BELL = b"\x07"
# A variable, what its value starts with, and the method that this terminal documents. The first match wins.
_TERMINALS = (
    # A multiplexer drops the sequences, but passes the bell on and marks the window.
    ("TMUX", "", "bell"),
    ("STY", "", "bell"),
    ("ZELLIJ", "", "bell"),
    ("TERM", ("tmux", "screen"), "bell"),
    ("TERM", "xterm-kitty", "osc99"),
    ("TERM", ("xterm-ghostty", "wezterm", "foot"), "osc777"),
    ("TERM_PROGRAM", ("ghostty", "WezTerm", "WarpTerminal"), "osc777"),
    ("TERM_PROGRAM", "iTerm.app", "osc9"),
    ("LC_TERMINAL", "iTerm2", "osc9"),  # It crosses SSH.
)


def notification(text: str, method: str, env: Mapping[str, str]) -> bytes:
    """The bytes to write. `method` is auto, osc9, osc777, osc99, bell or off; auto chooses by the terminal's `env`."""
    body = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text[:_MAX_CHARACTERS]).encode(errors="replace")
    title = _TITLE.encode()
    match _detect(env) if method == "auto" else method:
        case "osc9":
            # The title comes first because a leading number would select one of ConEmu's commands.
            return b"\x1b]9;%b: %b\x1b\\" % (title, body.removeprefix(title + b": "))
        case "osc777":
            return b"\x1b]777;notify;%b;%b\x1b\\" % (title, body.replace(b";", b","))
        case "osc99":
            return b"\x1b]99;e=1;%b\x1b\\" % b64encode(body)
        case "bell":
            return _BELL
        case "off":
            return b""
    raise ValueError(f"unknown notification method {method!r}: use auto, osc9, osc777, osc99, bell or off")


def _detect(env: Mapping[str, str]) -> str:
    matches = (method for name, start, method in _TERMINALS if env.get(name) and env[name].startswith(start))
    return next(matches, "bell")
