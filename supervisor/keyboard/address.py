"""Tells a message for a peer from other text that starts with `#`, as early as that can be known."""

import os
import re

from rsup.supervisor.keyboard.actions import Context

LONGEST_ADDRESS = 400
_NAME = re.compile(r"[a-z][a-z0-9_.-]*")
# `cx9` with no such peer is a typing mistake, which must not reach the user's own agent. `ff0000` is a colour.
_GIVEN_NAME = re.compile(r"[a-z]{2}[1-9][0-9]{0,2}")
_FIRST_WORD = re.compile(r"\S*")


def first_word(line: str) -> str:
    match = _FIRST_WORD.match(line)
    return match[0] if match else ""


def address_of(line: str, context: Context) -> str | None:
    """The address that `line` starts with, as `rsup message` takes it. `cx1:` and `cx1,` are `cx1`."""
    word = first_word(line)
    parts = [part.lstrip("@#").partition("#") for part in word.rstrip(",:").split(",") if part]
    names = [name.lower() for name, _, _ in parts]
    if word.startswith("#") or len(word) > LONGEST_ADDRESS:
        return None
    if not any(_is_meant_for_a_peer(name, context) for name in names if name):
        return None
    return ",".join(name.lower() + mark + channel for name, mark, channel in parts)


def _is_meant_for_a_peer(name: str, context: Context) -> bool:
    """Whatever follows a host's name is meant for that host, and every host has a user."""
    host, _, there = name.partition(":")
    return bool(_GIVEN_NAME.fullmatch(name)) or context.is_address(f"{host}:user" if there else name)


def meant_name(line: str, context: Context) -> str | None:
    """The live peer whose name is one slip away from the first word of `line`, if that word is no address."""
    word = first_word(line).rstrip(",:").removeprefix("@").lower()
    if len(word) < 2 or not _NAME.fullmatch(word) or address_of(line, context):
        return None
    return next((name for name, state in context.peers() if state != "exited" and _one_slip_apart(word, name)), None)


def _one_slip_apart(word: str, name: str) -> bool:
    """A letter added, left out or changed, or two swapped."""
    same = len(os.path.commonprefix([word, name]))  # noqa: RUF071 - names, not paths
    word, name = word[same:], name[same:]
    swapped = word[1:2] + word[:1] + word[2:]
    return name in (word[1:], swapped) or name[1:] in (word, word[1:])


def may_become_address(word: str, context: Context) -> bool:
    """Whether typing more could make an address of the unfinished `word`."""
    name = re.split("[,#]", word.lower())[0].removeprefix("@")
    if not word or address_of(word, context):
        return True
    if word.startswith(("#", ",")) or len(word) > LONGEST_ADDRESS:
        return False
    if _NAME.fullmatch(name) or context.is_address(f"{name}user"):  # or `box:`
        return True
    return any(peer.lower().startswith(name) for peer, _ in context.peers())
