"""What two machines say to each other: bytes in, checked records out. Nothing that the other side sends is trusted.

A record is one line: a mark, a JSON object with its `type`, a tab, and its body in base64. Whatever is outside a
record is noise from the far shell. Times travel as seconds from now, since the two clocks may differ.
"""

import binascii
import json
import re
from typing import Any, Literal, NamedTuple, get_args

from rsup.config import schema
from rsup.config.states import State
from rsup.supervisor.errors import RsupError
from rsup.supervisor.messages.guards import LARGEST_BODY
from rsup.supervisor.store.mail import Gate, Mode, Status
from rsup.supervisor.store.turns import Outcome
from rsup.vt.text import printable

VERSION = 1  # changes only if an addition will not do: unknown types and fields are ignored
MARK = b"\x1ersup "
LONGEST_HEAD = 1 << 18
LONGEST_LINE = LONGEST_HEAD + LARGEST_BODY * 4 // 3 + 8
MOST_NOISE = 1 << 20  # between two records
LONGEST_TEXT = 500
MOST_PEERS = 500
LARGEST_NUMBER = 10**10

HOST_NAME = re.compile(r"[a-z][a-z0-9_.-]{0,31}")
_ID = re.compile(r"user|(?:peer|msg|thr|turn)_[0-9a-f]{1,32}")
_NAME = re.compile(r"[\w-]{1,64}")
# A field with one of these names must match, because it becomes a key or a label. Any other text is only shown.
PATTERNS = {
    **dict.fromkeys(
        ("id", "ids", "predecessors", "sender_id", "recipient_id", "thread", "members", "your_members", "turn"), _ID
    ),
    **dict.fromkeys(("name", "aliases", "sender"), _NAME),
    **dict.fromkeys(("host", "your_host"), HOST_NAME),
    "machine": re.compile(r"[0-9a-f]{16}"),
}


class Malformed(RsupError):
    """The other side sent what no rsup sends."""


class Hello(NamedTuple):
    """The answering side speaks first."""

    version: int
    machine: str


class Open(NamedTuple):
    """The dialling side says who it is, and what the connection is for."""

    machine: str
    host: str
    your_host: str
    purpose: Literal["check", "link", "request"]


class Refusal(NamedTuple):
    exit_code: int
    body: bytes


class Beat(NamedTuple):
    """Says only that its sender is there."""


class Listing(NamedTuple):
    """One of the sender's own peers, when it is first listed and whenever it changes."""

    id: str
    name: str
    role: Literal["agent", "registered", "user"]
    state: State
    lasted: float = 0.0
    attended_ago: float = 0.0
    aliases: tuple[str, ...] = ()
    predecessors: tuple[str, ...] = ()  # the exited peers whose name it has taken over
    kind: str = ""
    channel: str = ""
    cwd: str = ""
    project: str = ""
    branch: str | None = None
    duty: str | None = None
    title: str = ""
    detail: str = ""
    hold: str = ""
    typing_hold: str = ""
    steering_hold: str = ""
    keyless: bool = False
    route: str | None = None
    route_reason: str = ""
    fault: str = ""
    draft: bool = False
    attached: bool = False
    answering: bool = True
    can_interrupt: bool = False
    busy: bool = False  # it has mail that is due, or a turn under way
    queued: int = 0
    tokens: int | None = None
    window: int | None = None


class Listed(NamedTuple):
    """These are all of the sender's peers."""

    ids: tuple[str, ...]


class Mail(NamedTuple):
    """A message for a peer of the receiver. It keeps its id, so it may safely be offered twice."""

    id: str
    batch: int
    sender_id: str
    sender: str
    recipient_id: str
    body: bytes
    offered_ago: float | None = None  # if it has been offered before, with no answer
    delay: float | None = None
    mode: Mode = "parked"
    gate: Gate = "done"
    enter: bool = True
    wait: Literal["now", "later"] | None = None  # when its sender will read the reply
    report: bool = False
    selector: str | None = None
    thread: str | None = None
    title: str = ""
    members: tuple[str, ...] = ()  # of the thread, on the sender's machine
    your_members: tuple[str, ...] = ()
    # Only the dialling side is believed in these.
    by_user: bool = False
    force: bool = False
    prefix: bool = True


class Deferred(NamedTuple):
    """A limit on traffic holds this message back, so offer it again later."""

    id: str
    reason: str


class Follow(NamedTuple):
    """Asks for news of a message that arrived over an earlier connection."""

    id: str


class News(NamedTuple):
    """Where a message stands on its recipient's machine. The body is the reply, once its turn has ended."""

    id: str
    status: Status
    reason: str = ""
    path: str | None = None
    mode: Mode = "parked"  # these three can be edited there
    gate: Gate = "done"
    delay: float | None = None
    setback: Literal["thrown back", "forgotten"] | None = None
    turn: str | None = None
    outcome: Outcome | None = None
    source: Literal["transcript", "screen"] | None = None
    body: bytes = b""


class Ask(NamedTuple):
    """A request of the dialling side's user or agent. The body is its arguments, as JSON."""

    op: str
    sender_id: str
    sender: str
    body: bytes


class Item(NamedTuple):
    """A part of the answer to a request, as JSON."""

    body: bytes


class Done(NamedTuple):
    """The answer is whole."""


Record = Hello | Open | Refusal | Beat | Listing | Listed | Mail | Deferred | Follow | News | Ask | Item | Done
TYPES = {kind.__name__.lower(): kind for kind in get_args(Record)}


def encode(record: Record) -> bytes:
    fields = {key: _clipped(value) for key, value in record._asdict().items() if value is not None}
    body = fields.pop("body", b"")
    head = json.dumps({"type": type(record).__name__.lower(), **fields})
    return b"%s%s\t%s" % (MARK, head.encode(), binascii.b2a_base64(body))


def _clipped(value: Any) -> Any:
    return value[:LONGEST_TEXT] if isinstance(value, str) else value


class Decoder:
    """Holds one unfinished line at most."""

    def __init__(self) -> None:
        self._rest = bytearray()
        self._searched = self._noise = 0

    def feed(self, data: bytes) -> list[Record]:
        """The records that `data` completes. After `Malformed`, the connection is of no more use."""
        self._rest += data
        found = []
        while self._skip_noise():
            end = self._rest.find(b"\n", self._searched)
            if (len(self._rest) if end < 0 else end) > LONGEST_LINE:
                raise Malformed(f"it sent a record of over {LONGEST_LINE} bytes")
            if end < 0:
                self._searched = len(self._rest)
                break
            record = _decode(bytes(self._rest[len(MARK) : end]))
            del self._rest[: end + 1]
            self._searched = self._noise = 0
            if record is not None:
                found.append(record)
        return found

    def _skip_noise(self) -> bool:
        """Whether a record starts now."""
        start = self._rest.find(MARK)
        skipped = start if start >= 0 else max(len(self._rest) - len(MARK), 0)
        del self._rest[:skipped]
        self._noise += skipped
        if self._noise > MOST_NOISE:
            raise Malformed(f"its shell printed over {MOST_NOISE} bytes; make its start-up files quieter")
        return start >= 0


def _decode(line: bytes) -> Record | None:
    head, _, body = line.partition(b"\t")
    try:
        if len(head) > LONGEST_HEAD:
            raise ValueError("its fields are too long")
        given = json.loads(head)
        if not isinstance(given, dict) or not isinstance(given.get("type"), str):
            raise ValueError("it has no type")
        if not (kind := TYPES.get(given["type"])):
            return None
        fields = {
            key: _checked(key, schema.convert(annotation, given[key], key))
            for key, annotation in kind.__annotations__.items()
            if key in given and key != "body"
        }
        if "body" in kind._fields:
            fields["body"] = binascii.a2b_base64(body, strict_mode=True)
        record: Record = kind(**fields)
    except (ValueError, TypeError, RecursionError, schema.ConfigError) as error:
        raise Malformed(f"it sent a malformed record: {printable(str(error)[:200])}") from None
    return record


def _checked(key: str, value: Any) -> Any:
    if isinstance(value, tuple):
        if len(value) > MOST_PEERS:
            raise ValueError(f"`{key}` has over {MOST_PEERS} items")
        return tuple(_checked(key, item) for item in value)
    if isinstance(value, int | float) and not 0 <= value <= LARGEST_NUMBER:
        raise ValueError(f"`{key}` is out of range")
    if key in PATTERNS and not PATTERNS[key].fullmatch(value):
        raise ValueError(f"`{key}` cannot be {value!r}")
    return printable(value[:LONGEST_TEXT]) if type(value) is str else value
