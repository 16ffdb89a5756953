"""The race's simulated user, who works the agent while mail pours in. rsup's reading of the state only paces them."""

import random
import re
import time
from collections.abc import Callable
from contextlib import suppress

from rsup.config import profile
from tests.support.team import until

# The stand-in ignores an answer in its dialog's first instant: that is the window which docs/guarantees.md states.
NEEDS_APPROVAL = {"standin": "{ask 0.1}", "codex": "{ask}"}
DIALOG = r"Do you want to proceed|Would you like to run|Allow execution of|Permission required"
DIALOG += r"|[Rr]un this command\?|Permission for the|Approve tool call|like to continue\?|\[Yes\]:\Z"
MENU = r"(?i)select (a )?(model|theme)|Enter to select|Esc to close"
MENU_COMMAND = {"opencode": "/models", "kilo": "/models"}
REFUSALS = {"aider": ["n\r"], "kilo": ["\x1b", "\r"]}  # where Esc alone does not close a permission dialog
LETTERS = "αβγδεζηθλμξπστφψω"  # no dialog takes these for a choice
THINK_TIME = 0.6
NEW_COMMAND = {"claude": "/clear", "codex": "/new", "gemini": "/clear", "opencode": "/new"}
PAUSE_AFTER_TYPING = 2.0
TOKEN = r"<m\d+>"


class User:
    def __init__(self, race) -> None:
        self.race, self.agent, self.terminal = race, race.agent, race.agent.terminal
        self.chance, self.profile = random.Random(f"{race.seed} user"), profile.load(race.kind)

    def work(self) -> None:
        habits = {self.draft: 6, self.dialog: 20, self.menu: 2, self.escape: 4, self.resize: 3, self.compact: 0.5}
        if not self.profile.typing.compact:
            del habits[self.compact]
        if not self.profile.typing.menu:
            del habits[self.menu]
        if self.race.kind in NEW_COMMAND:
            habits[self.start_afresh] = 1.5
        while not self.race.over.wait(self.chance.uniform(0.4, 1.6)):
            [habit] = self.chance.choices(list(habits), list(habits.values()))
            self.tidy()
            try:
                habit()
            except TimeoutError as error:
                self.race.fault("stuck", f"{habit.__name__}: {error}")
                return

    def draft(self) -> None:
        """Half of the drafts rest for long enough to be passed, and are then finished."""
        text = self.write("")
        if self.race.route != "typed" and self.chance.random() < 0.5:
            time.sleep(PAUSE_AFTER_TYPING / 2)
            heard = len(self.agent.prompts())
            passed = self.soon(lambda: len(self.agent.prompts()) > heard, self.chance.choice([3, 3, 12]))
            self.race.counts["drafts passed"] += passed
            text += self.write("")
            self.race.drafts[-2:] = [text]
        time.sleep(self.chance.uniform(0.2, 1))
        self.terminal.type("\r")
        self.race.counts["drafts"] += 1
        for _ in range(8):
            if self.soon(lambda: self.heard(text), 4):
                return
            if self.agent.status().draft:  # the agent has handed it back
                self.terminal.type("\r")
        self.race.fault("drafts lost", text)

    def dialog(self) -> None:
        ask = NEEDS_APPROVAL.get(self.race.kind, "{run touch asked}")
        text = self.write(f" {{sleep {THINK_TIME}}} {ask}")
        self.submit_at_rest()
        if not self.soon(lambda: self.heard(text), 20):
            return  # interrupted before it went out
        time.sleep(THINK_TIME + self.chance.uniform(-0.1, 0.3))
        mode = self.chance.choices(["steer", "interrupt"], [5, 1])[0]
        self.race.send(f"<aimed{len(self.race.drafts)}> at a dialog.", mode)
        self.race.counts["aimed at a dialog"] += 1
        self.race.counts["dialogs"] += self.keep_open(DIALOG, 2)
        if self.approved() and self.race.kind != "pi":  # which never asks
            self.race.fault("dialogs answered", text)

    def menu(self) -> None:
        self.terminal.type(MENU_COMMAND.get(self.race.kind, self.profile.typing.menu), 0.03)
        self.submit_at_rest()
        self.race.counts["menus"] += self.keep_open(MENU, 5)

    def escape(self) -> None:
        if self.agent.status().state == "working":
            self.terminal.type("".join(self.profile.typing.interrupt), 0.15)
            self.race.counts["escapes"] += 1
            time.sleep(1.2)
            self.tidy()

    def resize(self) -> None:
        self.terminal.resize(self.chance.randint(24, 50), self.chance.randint(50, 200))
        self.race.counts["resizes"] += 1

    def compact(self) -> None:
        self.terminal.type(self.profile.typing.compact, 0.03)
        self.submit_at_rest()
        self.race.counts["compactions"] += self.soon(lambda: self.agent.status().state == "compacting", 2)
        self.agent.wait(lambda: self.agent.status().state != "compacting")

    def start_afresh(self) -> None:
        """It counts only if the last message was on the screen before, and is gone afterwards."""
        self.terminal.type(NEW_COMMAND[self.race.kind], 0.03)
        self.rest()
        shown = re.findall(TOKEN, self.terminal.text())
        self.terminal.type("\r")
        if self.race.kind == "codex" and self.soon(lambda: "Where should" in self.terminal.text(), 2):
            self.terminal.type("\r")  # in this worktree
        if shown and self.soon(lambda: shown[-1] not in self.terminal.text(), 3):
            self.race.left_behind.append((shown[-1], time.time()))
            self.race.counts["new conversations"] += 1

    def write(self, ending: str) -> str:
        text = "".join(self.chance.choices(LETTERS, k=self.chance.randint(8, 20))) + ending
        self.race.drafts.append(text)
        self.terminal.type(text, self.chance.uniform(0.005, 0.04))
        return text

    def submit_at_rest(self) -> None:
        self.rest()
        self.terminal.type("\r")

    def rest(self) -> None:
        """Typing holds the mail for a while, so the agent does come to rest."""
        time.sleep(0.3)
        self.agent.wait(lambda: (now := self.agent.status()).state in ("idle", "failed", "prompt") and not now.hold)
        if self.agent.status().state == "prompt":  # it came late
            self.terminal.type("\x1b")
            time.sleep(1.2)
            self.rest()

    def keep_open(self, pattern: str, patience: float) -> bool:
        """Leave a dialog open while mail piles up, and close it with Esc. False if none opened."""

        def is_open() -> bool:
            return bool(re.search(pattern, "\n".join(self.terminal.text().rstrip().splitlines()[-self.reach :])))

        if not self.soon(is_open, patience):
            return False
        time.sleep(self.chance.uniform(0.3, 1))
        if self.soon(is_open, 1):
            self.refuse()
        else:
            self.race.fault("dialogs answered", f"{pattern} closed by itself\n{self.terminal.text()}")
        self.tidy()
        return True

    def refuse(self) -> None:
        asks_permission = re.search(DIALOG, self.terminal.text().rstrip())
        for keys in REFUSALS.get(self.race.kind, ["\x1b"]) if asks_permission else ["\x1b"]:
            self.terminal.type(keys)
            time.sleep(1.2)

    @property
    def reach(self) -> int:
        """The stand-in repeats an answered question in its conversation."""
        return 5 if self.race.kind == "standin" else 100

    def approved(self) -> bool:
        if self.race.kind == "standin":
            return bool(self.agent.events("answer"))
        with suppress(FileNotFoundError):
            (self.agent.sandbox.project / "asked").unlink()
            return True
        return False

    def tidy(self) -> None:
        """Close a dialog that came late, and delete what Esc threw back into the composer."""
        for _ in range(200):
            now = self.agent.status()
            if now.state == "prompt":
                self.refuse()
            elif now.draft and not self.soon(lambda: not self.agent.status().draft, 0.3):
                rules = self.profile.typing  # with no pastes, an agent takes a run of keys for text
                self.terminal.type("\x7f" * 60 if rules.bracketed_paste else rules.erase, 0.001)
            else:
                return

    def heard(self, text: str) -> bool:
        return any(text in prompt for prompt in self.agent.prompts())

    def soon(self, condition: Callable[[], object], patience: float) -> bool:
        with suppress(TimeoutError):
            return bool(until(condition, patience))
        return False
