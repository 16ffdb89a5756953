"""The checks of `rsup doctor`. They change nothing, and whatever they find comes with its fix."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str
    fix: str = ""
