"""The user of a real agent that is being recorded: types, waits for the screen or the model, and marks the state."""

import random
import time

from rsup.config import profile
from tests.support.rig.sandbox import Sandbox
from tests.support.rig.terminal import Terminal

ESC, DOWN = "\x1b", "\x1b[B"
WORDS = "parser cache retry the of a branch merge flaky test index rename why does it fail 42 (see above) ok,"


class Tour:
    def __init__(self, agent: str, sandbox: Sandbox, terminal: Terminal, chance: random.Random, vim: bool) -> None:
        self.agent, self.sandbox, self.terminal, self.chance, self.vim = agent, sandbox, terminal, chance, vim
        self.seen, self.typing = sandbox.model.seen, profile.load(agent).typing

    def begin(self, first: str | None) -> bool:
        """Whether the agent has come to its composer."""
        self.terminal.mark("starting")
        self.terminal.wait(r"\w{3}", 120)
        if first:
            self.settle("idle" if self.agent == "opencode" else "prompt", 12)
            if first == "login":
                return False
            self.press(DOWN, "prompt")
            if self.agent != "claude":  # whose first choice is to leave
                self.press("\x1b[A", "prompt")
            self.terminal.type("\r")
        self.settle("idle", 10)
        self.insert_mode()
        return True

    def words(self, length: int) -> str:
        text = "so"
        while len(text) < length:
            text += " " + self.chance.choice(WORDS.split())
        return text

    def settle(self, state: str | None, least: float = 0.8) -> None:
        """Mark `state` once the screen has stopped changing, or has had ample time to."""
        time.sleep(least)
        for _ in range(6):
            before = self.terminal.text()
            time.sleep(0.6)
            if self.terminal.text() == before:
                break
        if state:
            self.terminal.mark(state)

    def during(self, state: str, after: float, until: float) -> None:
        """Mark `state` soon, if the model is still holding its answer back: that is, before the time `until`."""
        time.sleep(after)
        if time.time() < until:
            self.terminal.mark(state)

    def press(self, keys: str, state: str | None) -> None:
        self.terminal.type(keys, gap=0 if keys.startswith(ESC) else 0.04)
        self.settle(state)

    def paste(self, text: str, state: str | None = "idle+draft") -> None:
        self.terminal.type(f"\x1b[200~{text}\x1b[201~" if self.typing.bracketed_paste else text)
        self.settle(state)

    def erase(self, count: int, state: str | None = "idle") -> None:
        for _ in range(count // 20 + 1):  # with no pastes, a run of keys is taken for text
            self.terminal.type("\x7f" * 20 if self.typing.bracketed_paste else self.typing.erase)
            time.sleep(0.1)
        self.settle(state)

    def insert_mode(self) -> None:
        if self.vim:
            self.press("i", None)
            self.erase(1)

    def submit(self, text: str) -> float:
        """Returns when the model saw it."""
        before = len(self.seen)
        self.paste(text)
        self.terminal.type("\r")
        return self.model_sees(before, "prompt", "compact")

    def model_sees(self, before: int, *kinds: str) -> float:
        self.terminal.wait(lambda: any(seen.kind in kinds for seen in self.seen[before:]), 60)
        return next(seen.at for seen in self.seen[before:] if seen.kind in kinds)

    def finish(self, end: float, state: str = "idle") -> None:
        self.settle(state, max(end - time.time(), 0) + 2)

    def stop(self) -> None:
        for key in [ESC, ESC] if self.vim else self.typing.interrupt:
            self.terminal.type(key)
            time.sleep(1.2 if self.vim else 0.4)
        self.settle(None)
        if self.vim:
            self.press("A", None)
        self.erase(60)  # the prompt may have come back
