"""A router with peers around it, and a record of where the keys went."""

from rsup.supervisor.keyboard.actions import Command, Passed, Send, Typed
from rsup.supervisor.keyboard.router import Router


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


class Desk:
    def __init__(self, prefix_key="ctrl-\\", peer_mode=True):
        self.router = Router(prefix_key, peer_mode)
        self.roster = [("cx1", "idle"), ("cx2", "working"), ("reviewer", "prompt")]
        self.ready = True
        self.actions = []

    def can_open(self):
        return self.ready and not any(isinstance(a, Typed) and a.effect.may_insert for a in self.actions)

    def peers(self):
        return self.roster

    def is_address(self, word):
        return word in ("codex", "all", "me", "user", *dict(self.roster))

    def type(self, *chunks, pause=True):
        for chunk in chunks:
            self.actions += self.router.feed(chunk.encode() if isinstance(chunk, str) else chunk, self)
        if pause and self.router.waiting:
            self.actions += self.router.flush(self)
        return self

    @property
    def to_agent(self):
        return b"".join(action.data for action in self.actions if isinstance(action, Typed | Passed))

    @property
    def to_rsup(self):
        return [action for action in self.actions if isinstance(action, Send | Command)]

    def row(self, columns=100):
        line = self.router.line(columns, self)
        return line and "".join(text for text, _ in line.spans)
