"""The prefix key, and the commands that follow it."""

import re

from rsup.config import paths
from rsup.config.schema import ConfigError
from rsup.config.settings import Settings
from rsup.supervisor.keyboard.actions import CommandName

COMMANDS: dict[str, CommandName] = {
    "d": "detach",
    "n": "next",
    "p": "previous",
    "a": "needy",
    "s": "switch",
    "'": "switch",
}
HINT = "d detach  n next  p previous  a needs you  s switch  esc cancel"
SAME_BYTE = {"h": "Backspace", "i": "Tab", "j": "a line feed", "m": "Enter", "[": "Esc"}


def parse_prefix(text: str) -> str | None:
    """The name that the key decoder gives to the key of this setting. None for `none`."""
    setting = text.strip().lower()
    if setting == "none":
        return None
    match = re.fullmatch(r"(?:ctrl[-+]|c-)([a-z\[\\\]^_]|space)", setting)
    if not match:
        raise ValueError(f"{text!r} is no prefix key: use `none`, or `ctrl-` and a letter, `space` or one of \\ ] ^ _")
    if match[1] in SAME_BYTE:
        raise ValueError(f"{text!r} cannot be the prefix key: terminals send it as {SAME_BYTE[match[1]]}")
    return f"ctrl-{match[1]}"


def with_valid_prefix(chosen: Settings) -> Settings:
    try:
        parse_prefix(chosen.run.prefix_key)
    except ValueError as error:
        raise ConfigError(f"{paths.settings_file()}: `run.prefix_key`: {error}") from None
    return chosen
