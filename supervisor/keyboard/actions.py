"""What the router asks its caller, and what it tells it to do."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

from rsup.vt.keys import Event, Kind

CommandName = Literal["detach", "next", "previous", "needy", "switch"]


class Context(Protocol):
    def can_open(self) -> bool:
        """Whether the agent is idle or working at an empty composer, whatever rsup's own line shows."""

    def peers(self) -> Sequence[tuple[str, str]]:
        """The name and state of every other peer."""

    def is_address(self, word: str) -> bool:
        """Whether `word`, in lower case, is a peer's name, a kind, `all`, `me` or `user`."""


class Effect(Enum):
    INSERT = auto()  # text, which will show in the composer
    RECALL = auto()  # no text itself, but it may put some there, as Up, Tab and Ctrl-Y do
    SUBMIT = auto()
    STOP = auto()
    CLEAR = auto()
    OTHER = auto()

    @property
    def may_insert(self) -> bool:
        return self in (Effect.INSERT, Effect.RECALL)


class Typed(NamedTuple):
    """Keys for the agent."""

    data: bytes
    effect: Effect


class Passed(NamedTuple):
    """Bytes for the agent that are no keys: the mouse, focus, answers to queries, releases."""

    data: bytes
    focus: bool | None = None


class Send(NamedTuple):
    """A message from the peer line. Keys wait until the router is told `sent` or `failed`."""

    address: str
    text: str


class Command(NamedTuple):
    name: CommandName
    target: str = ""


Action = Typed | Passed | Send | Command

_MOVE_OR_ERASE = {"backspace", "delete", "left", "right", "home", "end", "pageup", "pagedown"}  # with any modifier
_EFFECTS = {"enter": Effect.SUBMIT, "esc": Effect.STOP, "ctrl-c": Effect.STOP, "ctrl-u": Effect.CLEAR}
_EFFECTS |= dict.fromkeys(["shift-tab", *(f"ctrl-{letter}" for letter in "adehklwz")], Effect.OTHER)


def effect_of(event: Event) -> Effect:
    if event.kind is not Kind.KEY or event.text:
        return Effect.INSERT
    if event.key.rpartition("-")[2] in _MOVE_OR_ERASE:
        return Effect.OTHER
    return _EFFECTS.get(event.key, Effect.RECALL)
