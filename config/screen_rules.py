"""The part of a profile that says how to read an agent's screen and type into it. docs/profiles.md has every key."""

import re
from typing import NamedTuple

from rsup.config.states import State


class Composer(NamedTuple):
    """The rows in which the user types: between a row that matches `above` and one that matches `below`."""

    above: re.Pattern[str]
    first: re.Pattern[str]  # how its first row starts
    below: re.Pattern[str]
    indent: int = 2  # the columns before the text, in every row
    footer_rows: int = 8  # at most this many rows with text follow it
    placeholder: re.Pattern[str] | None = None  # text that is no draft although it is not dim


class Rule(NamedTuple):
    """The state, if all that is given here holds. A pattern is searched for in the part that its key names."""

    state: State
    composer: bool | None = None  # whether the composer is on the screen, with the cursor in it
    report: re.Pattern[str] | None = None  # the state in the last status report; empty if there is none
    message: re.Pattern[str] | None = None  # that report's message
    title: re.Pattern[str] | None = None
    mark: re.Pattern[str] | None = None  # what stands before the text in the composer's first row
    status: re.Pattern[str] | None = None  # the last block above the composer
    footer: re.Pattern[str] | None = None  # the rows below the composer; with no composer, the last rows
    screen: re.Pattern[str] | None = None


class Dialogs(NamedTuple):
    choice: re.Pattern[str]  # a row, with the groups `text` and, in the selected one, `selected`
    question: re.Pattern[str]
    previous: str = "\x1b[A"
    next: str = "\x1b[B"


class Screen(NamedTuple):
    composer: Composer
    rules: tuple[Rule, ...]  # the first that holds decides
    ready: tuple[Rule, ...] = ()  # until one of these has held, Enter may be lost
    title_noise: re.Pattern[str] | None = None
    reply: re.Pattern[str] | None = None  # how the first row of a reply starts
    dialogs: Dialogs | None = None


class Typing(NamedTuple):
    paste_limit: int = 780
    enter_delay: float = 0.0
    interrupt: tuple[str, ...] = ()
    compact: str | None = None
    erase: str = "\x7f"
    erase_burst: int = 64
    emails: bool = True  # false if the agent takes a@b.com for a mention of a file
