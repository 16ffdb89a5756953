"""A sender and a simulated user who work one agent at once, and the judge of what its model received."""

import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rsup.config import profile
from rsup.supervisor.store import mail
from tests.support.rig.model import strings
from tests.support.team import Member, Team, until

FAULTS = ("lost", "doubled", "altered", "out of order", "dialogs answered", "drafts lost", "drafts mixed", "stuck")
# The stand-in ignores an answer in its dialog's first instant: that is the window which docs/guarantees.md states.
NEEDS_APPROVAL = {"standin": "{ask 0.1}", "codex": "{ask}"}
DIALOG = r"Do you want to proceed|Would you like to run|Allow execution of|Permission required"
MENU = r"(?i)select (a )?model"
MENU_COMMAND = {"opencode": "/models"}
LETTERS = "αβγδεζηθλμξπστφψω"  # no dialog takes these for a choice
THINK_TIME = 0.6


class Race:
    def __init__(self, team: Team, agent: Member, kind: str, seed: int) -> None:
        self.team, self.agent, self.kind, self.seed = team, agent, kind, seed
        self.counts = Counter[str]()
        self.notes: list[str] = []
        self.drafts: list[str] = []
        self.over = threading.Event()

    def fault(self, what: str, detail: str) -> None:
        self.counts[what] += 1
        self.notes.append(f"{what}: {detail}")

    def send(self, text: str, *flags: str) -> None:
        """A steer or an interrupt is refused while a dialog is open, and is then sent parked."""
        done = self.team.run("message", self.agent.name, "--on=any", *flags, text)
        if done.returncode and flags and "dialog" in done.stderr:
            return self.send(text)
        if done.returncode:
            self.fault("stuck", done.stderr)
        return None

    def send_all(self, count: int) -> None:
        chance = random.Random(f"{self.seed} sender")
        deeds = ["", "{sleep 0.2}", "{sleep 0.8}", "{lines 15}", "{fail 400}"]
        for number in range(count):
            time.sleep(chance.expovariate(1 / 0.3))
            deed = chance.choices(deeds, [10, 5, 3, 2, 1])[0]
            flags = chance.choices([(), ("--steer",), ("--interrupt",)], [16, 3, 1])[0]
            self.send(f"<m{number}> {deed} {'word ' * chance.choice([0, 1, 5, 40])}é end{number}.", *flags)

    def typed_twice(self, message_id: str, token: str) -> bool:
        """An agent repeats an unanswered prompt in its next request, but only a second Enter puts two in one."""
        if self.kind == "standin":
            return True
        with self.team.store() as store:
            enters = store.value("SELECT count(*) FROM events WHERE message_id = ? AND what = 'sent'", message_id)
        return enters > 1 or any("".join(strings(body)).count(token) > 1 for body in self.agent.model.requests)

    def judge(self) -> None:
        with self.team.store() as store:
            records = mail.select(store, "kind = 'message' ORDER BY seq")
            texts = {record.id: mail.text(store, record) for record in records}
            told = {notice.about for notice in mail.select(store, "kind = 'notice' AND reason = ''")}
        heard = "\n".join(self.agent.prompts())
        for backlog in re.findall(r"later messages before you act; they are in (\S+)", heard):
            heard = re.sub(rf"\[rsup\] [^\n]*?{backlog}", lambda _: Path(backlog).read_text(), heard)
        last = Counter[bool]()
        for record in records:
            text = texts[record.id]
            copies, urgent = heard.count(text.split()[0]), record.mode != "parked"
            self.counts.update(["messages", record.mode])
            if copies > 1 and not self.typed_twice(record.id, text.split()[0]):
                copies = 1
                self.counts["sent again by the agent, after an error"] += 1
            if not copies and record.id in told:
                self.counts["not received, sender told"] += 1
            elif copies != 1:
                self.fault("doubled" if copies else "lost", f"{record.id} {record.mode} {record.status} {text[:30]}")
            elif (place := heard.find(f"[user] {text}")) < 0:
                self.fault("altered", text)
            elif place < last[urgent]:
                self.fault("out of order", f"{record.id} {text[:30]}")
            else:
                last[urgent] = place
        for line in heard.splitlines():
            if set(line) & set(LETTERS) and line.strip() not in self.drafts:
                self.fault("drafts mixed", line)


class User:
    def __init__(self, race: Race) -> None:
        self.race, self.agent, self.terminal = race, race.agent, race.agent.terminal
        self.chance = random.Random(f"{race.seed} user")

    def work(self) -> None:
        habits = [self.draft, self.dialog, self.menu, self.escape, self.resize, self.compact]
        while not self.race.over.wait(self.chance.uniform(0.6, 2.5)):
            habit = self.chance.choices(habits, [8, 8, 3, 4, 3, 1])[0]
            self.tidy()
            try:
                habit()
            except TimeoutError as error:
                self.race.fault("stuck", f"{habit.__name__}: {error}")
                return

    def draft(self) -> None:
        text = self.write("")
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
        if not self.soon(lambda: self.heard(text), 5):
            return  # interrupted before it went out
        time.sleep(THINK_TIME + self.chance.uniform(-0.35, 0.1))
        flag = self.chance.choice(["--steer", "--steer", "--steer", "--interrupt"])
        self.race.send(f"<aimed{len(self.race.drafts)}> at a dialog.", flag)
        self.race.counts["aimed at a dialog"] += 1
        self.race.counts["dialogs"] += self.keep_open(DIALOG, 3)
        if self.approved():
            self.race.fault("dialogs answered", text)

    def menu(self) -> None:
        self.terminal.type(MENU_COMMAND.get(self.race.kind, "/model"), 0.03)
        self.submit_at_rest()
        self.race.counts["menus"] += self.keep_open(MENU, 5)

    def escape(self) -> None:
        if self.agent.status().state == "working":
            self.terminal.type("".join(profile.load(self.race.kind).typing.interrupt), 0.15)
            self.race.counts["escapes"] += 1
            time.sleep(1.2)
            self.tidy()

    def resize(self) -> None:
        self.terminal.resize(self.chance.randint(24, 50), self.chance.randint(50, 200))
        self.race.counts["resizes"] += 1

    def compact(self) -> None:
        self.terminal.type(profile.load(self.race.kind).typing.compact, 0.03)
        self.submit_at_rest()
        self.race.counts["compactions"] += self.soon(lambda: self.agent.status().state == "compacting", 2)
        self.agent.wait(lambda: self.agent.status().state != "compacting")

    def write(self, ending: str) -> str:
        text = "".join(self.chance.choices(LETTERS, k=self.chance.randint(8, 20))) + ending
        self.race.drafts.append(text)
        self.terminal.type(text, self.chance.uniform(0.005, 0.04))
        return text

    def submit_at_rest(self) -> None:
        """A draft holds the mail, so the agent does come to rest."""
        time.sleep(0.3)
        self.agent.wait(lambda: (now := self.agent.status()).state in ("idle", "failed") and not now.hold)
        self.terminal.type("\r")

    def keep_open(self, pattern: str, patience: float) -> bool:
        """Leave a dialog open while mail piles up, and close it with Esc. False if none opened."""

        def is_open() -> bool:
            return bool(re.search(pattern, "\n".join(self.terminal.text().rstrip().splitlines()[-self.reach :])))

        if not self.soon(is_open, patience):
            return False
        time.sleep(self.chance.uniform(0.3, 1.5))
        if self.soon(is_open, 1):
            self.terminal.type("\x1b")
        else:
            self.race.fault("dialogs answered", f"{pattern} closed by itself\n{self.terminal.text()}")
        time.sleep(1.2)
        self.tidy()
        return True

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
                self.terminal.type("\x1b")
                time.sleep(1.2)
            elif now.draft and not self.soon(lambda: not self.agent.status().draft, 0.3):
                self.terminal.type("\x7f" * 60, 0.001)
            else:
                return

    def heard(self, text: str) -> bool:
        return any(text in prompt for prompt in self.agent.prompts())

    def soon(self, condition: Callable[[], object], patience: float) -> bool:
        with suppress(TimeoutError):
            return bool(until(condition, patience))
        return False


def run(team: Team, kind: str, messages: int, seed: int) -> Race:
    team.configure("[delivery]\npause_after_esc = 1.5\ntell_sender_after = 100000")
    agent = team.start() if kind == "standin" else team.start_real(kind, modern=bool(seed % 2))
    race = Race(team, agent, kind, seed)
    user = User(race)
    thread = threading.Thread(target=user.work, daemon=True)
    thread.start()
    race.send_all(messages)
    race.over.set()
    thread.join()
    user.tidy()
    race.send("<last> {say done}")  # OpenCode keeps what was queued at an Esc until the next prompt
    if not user.soon(lambda: user.heard("<last>"), 60):
        race.fault("stuck", agent.describe()[:6000])
    race.judge()
    if faults := team.faults():
        race.fault("stuck", faults)
    return race
