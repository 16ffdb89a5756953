"""A sender and a simulated user who work one agent at once, and the judge of what its model received."""

import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rsup.supervisor.errors import RsupError
from rsup.supervisor.requests.context import Context, user_in
from rsup.supervisor.requests.message.send import Manner, Timing, To, send_message
from rsup.supervisor.store import mail
from tests.support.race_user import LETTERS, PAUSE_AFTER_TYPING, TOKEN, User
from tests.support.rig.model import strings
from tests.support.team import Member, Team

FAULTS = (
    *("lost", "doubled", "altered", "out of order", "misdirected"),
    *("dialogs answered", "drafts lost", "drafts mixed", "stuck"),
)
MEAN_GAP = 0.35  # seconds between messages
BACKLOG = r"\[rsup\] Read the \d+ later messages before you act; they are in (\S+)"


class Race:
    def __init__(self, team: Team, agent: Member, kind: str, seed: int, route: str = "auto") -> None:
        self.team, self.agent, self.kind, self.seed, self.route = team, agent, kind, seed, route
        self.counts = Counter[str]()
        self.notes: list[str] = []
        self.drafts: list[str] = []
        self.left_behind: list[tuple[str, float]] = []  # a token of each conversation that the user left, and when
        self.over = threading.Event()

    def fault(self, what: str, detail: str) -> None:
        self.counts[what] += 1
        self.notes.append(f"{what}: {detail}")

    def send(self, text: str, mode: str = "parked") -> None:
        """As `rsup message` does. A steer or an interrupt is refused while a dialog is open, and then goes parked."""
        try:
            with self.team.store() as store:
                context = Context(store, user_in(store, str(self.team.project)), str(self.team.project))
                to, manner, timing = To(self.agent.name), Manner(mode=mode), Timing(gate="any")
                list(send_message(context, body=text.encode(), to=to, manner=manner, timing=timing))
        except RsupError as error:
            if mode != "parked" and "dialog" in str(error):
                self.send(text)
            else:
                self.fault("stuck", str(error))

    def send_all(self, count: int, dialogs: int) -> None:
        """`count` messages, and more until that many have been aimed at a dialog."""
        chance, sends = random.Random(f"{self.seed} sender"), []
        deeds = ["", "{sleep 0.2}", "{sleep 0.8}", "{lines 15}", "{fail 400}"]
        with ThreadPoolExecutor(16) as senders:  # each waits for its receipt
            while not self.counts["stuck"] and (len(sends) < count or self.counts["aimed at a dialog"] < dialogs):
                time.sleep(chance.expovariate(1 / MEAN_GAP))
                [deed] = chance.choices(deeds, [20, 5, 3, 2, 1])
                [mode] = chance.choices(["parked", "steer", "interrupt"], [28, 4, 1])
                [filling] = chance.choices(["", "word ", "word " * 40, "a line\n" * 3], [4, 4, 1, 1])
                sends.append(senders.submit(self.send, f"<m{len(sends)}> {deed} {filling}é end{len(sends)}.", mode))
        for send in sends:
            send.result()

    def is_settled(self) -> bool:
        with self.team.store() as store:
            return not any(message.kind == "message" for message in mail.all_open(store))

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
            texts = {record: mail.text(store, record) for record in records}
            told = {notice.about for notice in mail.select(store, "kind = 'notice' AND reason = ''")}
        heard = re.sub(BACKLOG, lambda backlog: Path(backlog[1]).read_text(), "\n".join(self.agent.prompts()))
        last = Counter[bool]()
        for record, text in texts.items():
            staged = self.team.roster.files(record.recipient_id).staged / f"{record.id}.txt"
            # A staged body has arrived if the model was told where it is, and it is there.
            by_file = str(staged) in heard
            token, wanted = (str(staged), str(staged)) if by_file else (text.split()[0], f"[user] {text}")
            copies, urgent = heard.count(token), record.mode != "parked"
            self.counts.update(["messages", record.mode, record.status, f"by {record.route}"])
            if copies > 1 and not self.typed_twice(record.id, token):
                copies = 1
                self.counts["sent again by the agent, after an error"] += 1
            if not copies and record.id in told:
                self.counts["not received, sender told"] += 1
            elif copies != 1:
                self.fault("doubled" if copies else "lost", f"{record.id} {record.mode} {record.status} {text[:30]}")
            elif (place := heard.find(wanted)) < 0 or (by_file and staged.read_text() != text):
                self.fault("altered", text)
            elif place < last[urgent]:
                self.fault("out of order", f"{record.id} {text[:30]}")
            else:
                last[urgent] = place
        for line in heard.splitlines():
            if set(line) & set(LETTERS) and line.strip() not in self.drafts:
                self.fault("drafts mixed", line)
        self.judge_conversations({text.split()[0]: record for record, text in texts.items()})

    def judge_conversations(self, records: dict[str, mail.Message]) -> None:
        """What was sent after the user had left a conversation must never be in a request with that conversation."""
        misdirected = set()
        for body in self.agent.model.requests if self.left_behind else ():
            tokens = set(re.findall(TOKEN, "".join(strings(body))))
            left_at = min((at for token, at in self.left_behind if token in tokens), default=time.time())
            misdirected |= {token for token in tokens if records[token].created_at > left_at}
        for token in sorted(misdirected):
            self.fault("misdirected", f"{records[token].id} {token}")


def run(team: Team, kind: str, messages: int, seed: int, route: str = "auto", dialogs: int = 1) -> Race:
    pauses = f"pause_after_esc = 1.5\npause_after_typing = {PAUSE_AFTER_TYPING}\ntell_sender_after = 100000"
    team.configure(f'[delivery]\nroute = "{route}"\n{pauses}')
    agent = team.start() if kind == "standin" else team.start_real(kind, modern=bool(seed % 2))
    race = Race(team, agent, kind, seed, route)
    user = User(race)
    race.send("<first> is slow for some agents.")
    agent.wait(lambda: agent.prompts() and race.is_settled())
    thread = threading.Thread(target=user.work, daemon=True)
    thread.start()
    race.send_all(messages, dialogs)
    race.over.set()
    thread.join()
    user.tidy()
    user.soon(race.is_settled, 60)  # or the last one could go into a backlog's file
    race.send("<last> {say done}")  # OpenCode keeps what was queued at an Esc until the next prompt
    if not user.soon(lambda: user.heard("<last>") and race.is_settled(), 60):
        race.fault("stuck", agent.describe()[:6000])
    race.judge()
    if faults := team.faults():
        race.fault("stuck", faults)
    return race
