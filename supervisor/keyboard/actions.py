"""What the router asks its caller, and what it tells it to do."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

CommandName = Literal["detach", "next", "previous", "needy", "switch"]


class Context(Protocol):
    def can_open(self) -> bool:
        """Whether the agent is idle or working at an empty composer, whatever rsup's own line shows."""

    def peers(self) -> Sequence[tuple[str, str]]:
        """The name and state of every other peer."""

    def is_address(self, word: str) -> bool:
        """Whether `word`, in lower case, is a peer's name, a kind, `all`, `me` or `user`."""


class Effect(Enum):
    INSERT = auto()  # may put text in the composer
    SUBMIT = auto()
    STOP = auto()
    CLEAR = auto()
    OTHER = auto()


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

_ONLY_MOVE_OR_ERASE = [
    *("backspace", "delete", "left", "right", "home", "end", "pageup", "pagedown", "shift-tab"),
    *("ctrl-left", "ctrl-right", "alt-left", "alt-right", "alt-backspace", "ctrl-backspace", "shift-backspace"),
    *("ctrl-a", "ctrl-d", "ctrl-e", "ctrl-h", "ctrl-k", "ctrl-l", "ctrl-w", "ctrl-z"),
]
# Any other key may insert text.
EFFECTS = {"enter": Effect.SUBMIT, "esc": Effect.STOP, "ctrl-c": Effect.STOP, "ctrl-u": Effect.CLEAR}
EFFECTS |= dict.fromkeys(_ONLY_MOVE_OR_ERASE, Effect.OTHER)
