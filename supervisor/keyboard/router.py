"""Routes the user's keys: to the agent, to the peer line, or to the prefix key's commands.

What rsup does not take reaches the agent unchanged, in order and at once. Only an unfinished sequence waits,
until its end or `flush`; a lone ESC does not even do that, unless rsup's line has the keyboard.
"""

from collections import deque
from collections.abc import Iterable
from functools import lru_cache

from rsup.supervisor.keyboard import prefix, view
from rsup.supervisor.keyboard.actions import Action, Command, Context, Effect, Passed, Send, Typed, effect_of
from rsup.supervisor.keyboard.editor import Editor
from rsup.supervisor.keyboard.peer_line import CANCEL_KEYS, ENTER_KEYS, GIVE_BACK_HINT, Close, PeerLine
from rsup.supervisor.keyboard.prefix import parse_prefix
from rsup.supervisor.keyboard.view import Line
from rsup.vt.keys import Decoder, Event, Kind
from rsup.vt.sequences import ESC

# What is never rsup's, and what it says of the focus.
NOT_KEYS = {Kind.MOUSE: None, Kind.ANSWER: None, Kind.MODIFIER: None, Kind.FOCUS_IN: True, Kind.FOCUS_OUT: False}
# Past either bound, keys stop waiting for the outcome of a send.
MOST_WAITING_KEYS = 10_000
MOST_WAITING_BYTES = 1 << 20
LONGEST_KEY = 16


class Router:
    def __init__(self, prefix_key: str, peer_mode: bool) -> None:
        self._prefix_key = parse_prefix(prefix_key)
        self._peer_mode = peer_mode
        self._decoder = Decoder()
        self._esc_gone = False  # the agent already has the ESC that starts what the decoder holds
        self._inserted = False  # this call gave the agent text that the context cannot know of yet
        self._swallowed: deque[str] = deque(maxlen=16)  # keys that rsup took, and that may still be down
        self._prefixed = False
        self._name: Editor | None = None
        self._peer_line: PeerLine | None = None
        self._backlog: list[Event] | None = None  # keys that wait for the outcome of a send
        self._backlog_bytes = 0
        self._note = ""
        # Keys after a command are meant for wherever it leads. They end with this router, unless `show` says it failed.
        self._leaving = False

    @property
    def waiting(self) -> bool:
        """Whether `flush` is due if no more bytes come."""
        return bool(self._decoder.held)

    @property
    def editing(self) -> bool:
        return self._prefixed or self._name is not None or self._peer_line is not None

    def plain_key(self, keys: bytes) -> Typed | None:
        """A shortcut for ordinary typing: if `keys` is one key that `feed` would only pass on, that key."""
        busy = self._prefixed or self._name or self._peer_line or self._leaving or self._note or self._swallowed
        if busy or len(keys) > LONGEST_KEY or not self._decoder.between_keys:
            return None
        return _plain_key(keys, self._prefix_key)

    def feed(self, keys: bytes, context: Context) -> list[Action]:
        actions = self._route_all(self._decoder.feed(keys), context)
        if self._decoder.held == ESC and not (self._esc_gone or self.editing or self._leaving):
            self._esc_gone, self._note = True, ""
            actions.append(Typed(ESC, Effect.STOP))
        return actions

    def flush(self, context: Context) -> list[Action]:
        return self._route_all(self._decoder.flush(), context)

    def sent(self, note: str, context: Context) -> list[Action]:
        if self._backlog is not None:
            self._peer_line = None
        self._note = note
        return self._route_all(self._take_backlog(), context)

    def failed(self, error: str, context: Context) -> list[Action]:
        if self._peer_line:
            self._peer_line.editor.error = error
        else:
            self._note = f"[error: {error}]"
        return self._route_all(self._take_backlog(), context)

    def show(self, note: str) -> None:
        """Such as why the terminal stays where it is."""
        self._note, self._leaving = note, False

    def dismiss(self) -> None:
        self._note = ""

    def line(self, columns: int, context: Context) -> Line | None:
        if self._prefixed:
            return view.plain("[rsup]", prefix.HINT, columns)
        if self._name:
            return view.edited("switch to: ", self._name, view.roster(self._name, context), columns)
        if self._peer_line:
            editor = self._peer_line.editor
            return view.edited("#", editor, GIVE_BACK_HINT if editor.error else view.roster(editor, context), columns)
        return view.plain(self._note, "", columns) if self._note else None

    def _take_backlog(self) -> list[Event]:
        events, self._backlog, self._backlog_bytes = self._backlog or [], None, 0
        return events

    def _route_all(self, events: Iterable[Event], context: Context) -> list[Action]:
        self._inserted = False
        actions: list[Action] = []
        queue = deque(events)
        while queue:
            actions += self._route(queue.popleft(), queue, context)
        return actions

    def _route(self, event: Event, queue: deque[Event], context: Context) -> list[Action]:
        """The actions for one event. What is left of it, to be routed afresh, goes to the front of `queue`."""
        if self._leaving and event.kind is not Kind.ANSWER:
            return []
        if self._esc_gone:  # too late to take this key: the agent must get the rest of it
            self._esc_gone = False
            return [self._for_agent(event._replace(data=event.data[1:]))] if event.data != ESC else []
        if event.kind in NOT_KEYS or event.kind is Kind.CLICK:
            return [self._for_agent(event)]
        if self._backlog is not None:
            self._hold(event, self._backlog, queue)
            return []
        if event.kind is Kind.RELEASE:
            return [] if self._forget(event.caps) else [Passed(event.data)]
        self._note = ""
        if event.kind is Kind.TEXT and self._reads_single_keys(event):
            if len(event.data) > 1:
                queue.appendleft(Event(Kind.TEXT, event.data[1:]))
            event = Event(Kind.TEXT, event.data[:1])
        if self._prefixed:
            return self._after_prefix(event, queue)
        if event.key == self._prefix_key:
            self._prefixed = True
        elif self._name:
            self._swallow(event)
            return self._edit_name(self._name, event, context)
        elif self._peer_line:
            return self._edit_peer_line(self._peer_line, event, queue, context)
        elif self._peer_mode and _text(event) == "#" and not self._inserted and context.can_open():
            self._peer_line = PeerLine(event.data)
        else:
            self._inserted |= event.kind is Kind.TEXT
            return [self._for_agent(event)]
        self._swallow(event)
        return []

    def _reads_single_keys(self, run: Event) -> bool:
        if self._peer_line:
            return self._prefixed or not self._peer_line.settled
        return self._prefixed or (self._peer_mode and not self._inserted and run.data.startswith(b"#"))

    def _for_agent(self, event: Event) -> Action:
        if event.kind in NOT_KEYS or event.kind is Kind.RELEASE:
            return Passed(event.data, NOT_KEYS.get(event.kind))
        if event.kind is Kind.CLICK:
            return Passed(event.data) if self.editing else Typed(event.data, Effect.OTHER)
        if self._swallowed:
            self._forget(_caps(event))
        effect = effect_of(event)
        self._inserted |= effect.may_insert
        return Typed(event.data, effect)

    def _hold(self, event: Event, backlog: list[Event], queue: deque[Event]) -> None:
        backlog.append(event)
        self._backlog_bytes += len(event.data)
        if len(backlog) > MOST_WAITING_KEYS or self._backlog_bytes > MOST_WAITING_BYTES:
            self._peer_line = None
            queue.extendleft(reversed(self._take_backlog()))

    def _after_prefix(self, event: Event, queue: deque[Event]) -> list[Action]:
        self._prefixed = False
        if event.key == self._prefix_key:
            return [] if self._peer_line or self._name else [self._for_agent(event)]
        # A finger may still be on Ctrl, and the agent would take Ctrl-D for "exit".
        command = prefix.COMMANDS.get((_text(event) or event.key).removeprefix("ctrl-").lower())
        if not command and event.key not in CANCEL_KEYS:
            queue.appendleft(event)
            return []
        self._swallow(event)
        if command == "switch":
            self._name = Editor()
            return []
        return self._leave(Command(command)) if command else []

    def _leave(self, command: Command) -> list[Action]:
        self._leaving = True
        return [command]

    def _edit_name(self, editor: Editor, event: Event, context: Context) -> list[Action]:
        if event.key in CANCEL_KEYS or event.key in ENTER_KEYS:
            self._name = None
            name = editor.text.strip().lstrip("#@").lower()
            return self._leave(Command("switch", name)) if name and event.key in ENTER_KEYS else []
        if event.key == "tab":
            editor.complete([name for name, _ in context.peers()], "")
        else:
            editor.edit(event)
        return []

    def _edit_peer_line(self, line: PeerLine, event: Event, queue: deque[Event], context: Context) -> list[Action]:
        outcome = line.press(event, context)
        self._swallow(event)
        if isinstance(outcome, Send):
            self._backlog = []
            return [outcome]
        if not isinstance(outcome, Close):
            return []
        self._peer_line = None
        if outcome.unused:
            queue.appendleft(event)
        if not outcome.give_back:
            return []
        self._inserted = True
        self._swallowed.clear()  # the agent gets those presses after all
        return [Typed(outcome.give_back, Effect.INSERT)]

    def _swallow(self, event: Event) -> None:
        self._swallowed.extend(_caps(event))

    def _forget(self, caps: Iterable[str]) -> bool:
        """Stop waiting for the release of these keys. True if rsup had taken one of them."""
        before = len(self._swallowed)
        self._swallowed = deque((cap for cap in self._swallowed if cap not in caps), self._swallowed.maxlen)
        return len(self._swallowed) < before


@lru_cache(maxsize=512)
def _plain_key(keys: bytes, prefix_key: str | None) -> Typed | None:
    match (decoder := Decoder()).feed(keys):
        case [Event(kind=Kind.TEXT | Kind.KEY) as event] if decoder.between_keys:
            if event.key != prefix_key and event.text != "#" and b"#" not in keys:
                return Typed(keys, effect_of(event))
    return None


def _text(event: Event) -> str:
    return chr(event.data[0]) if event.kind is Kind.TEXT and len(event.data) == 1 else event.text


def _caps(event: Event) -> tuple[str, ...]:
    """The kitty protocol sends most presses as plain text, and only their releases as sequences."""
    return tuple(event.data[-64:].decode(errors="ignore").lower()) if event.kind is Kind.TEXT else event.caps
