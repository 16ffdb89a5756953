"""Follows the agent's turns, and records each with its final message: from the transcript, or else from the screen."""

import time
from collections.abc import Sequence
from pathlib import Path

import trio

from rsup.config.states import RESTING, State
from rsup.supervisor import system
from rsup.supervisor.messages import notices
from rsup.supervisor.run.boot import Booted
from rsup.supervisor.run.keyboard import Keyboard
from rsup.supervisor.run.ledger import Ledger
from rsup.supervisor.run.observer import BUSY, Observer
from rsup.supervisor.state.composer import mentions
from rsup.supervisor.state.read import last_reply
from rsup.supervisor.state.transcript import Conversation, Entry
from rsup.supervisor.store import mail, turns
from rsup.supervisor.store.db import Store, new_id
from rsup.supervisor.store.mail import Message
from rsup.supervisor.store.turns import Outcome, Turn

START_PATIENCE = 2.0  # from Enter until the agent is seen to work; a command may start no turn at all
STEADY = 0.08  # without status reports, how long the screen must rest before that ends a turn
TRANSCRIPT_PATIENCE, TRANSCRIPT_POLL = 2.0, 0.02
THROWBACK_TIME = 1.0
OUTCOMES: dict[str, Outcome] = {"reply": "completed", "error": "failed", "interrupted": "interrupted"}


class Turns:
    def __init__(self, booted: Booted, ledger: Ledger, observer: Observer, keyboard: Keyboard) -> None:
        self.current: Turn | None = None
        self.user_stopped_at = 0.0  # by the monotonic clock
        self.recording = False  # a turn has ended, and is not yet in the store
        self.conversation: Conversation | None = None
        self._booted, self._ledger, self._observer, self._keyboard = booted, ledger, observer, keyboard
        self._carried: list[Message] = []  # what rsup typed in this turn
        self._lines: list[str] = []
        self._began = 0.0  # by the monotonic clock
        self._interrupted = False
        self._collecting = False
        self._starts = 0
        self._entries: list[Entry] = []
        self._generation = -1
        self._saved_id = booted.peer.conversation

    @property
    def unsettled(self) -> bool:
        """Whether a resting state is too early to type in: a turn is starting, ending, or has a reply to fetch."""
        return self._has_begun or self._collecting

    @property
    def running(self) -> bool:
        """Whether there is work to interrupt. An agent that reports an error has stopped, even at a limit."""
        state, report = self._observer.state, self._observer.view.report
        return state in BUSY or (state is State.PAUSED and not (report and report.state == "error"))

    @property
    def user_added(self) -> bool:
        """Whether the user submitted text during this turn, which the agent may still be keeping for later."""
        return self._keyboard.submitted_at > self._began

    def carry(self, messages: Sequence[Message], line: str) -> Turn:
        """Enter has been pressed on these. Returns the turn that they start, or steer."""
        self.current = self.current or self._new_turn()._replace(prompt=line)
        self._carried += messages
        self._lines.append(line)
        self._observer.read.fire()
        return self.current

    def note_interrupt(self) -> list[Message]:
        """rsup is about to stop this turn. Returns what it typed in it."""
        self._interrupted = True
        return list(self._carried)

    def note_running_on(self) -> None:
        self._interrupted = False

    async def run(self) -> None:
        observer = self._observer
        rested = 0.0
        await self._read_transcript()
        while True:
            await observer.read.until(
                lambda: self._has_begun or (observer.state in RESTING and observer.since != rested)
            )
            if not self._has_begun:  # a menu or the agent's arguments may have chosen another conversation
                rested = observer.since
                await self._read_transcript()
                continue
            turn = self.current = self.current or self._new_turn()
            self._began, generation = time.monotonic(), observer.generation
            await self._ledger.insist(turns.save, turn)
            await observer.read.until(lambda: observer.starts != self._starts, START_PATIENCE)
            await self._read_transcript()
            await self._wait_for_end(generation)
            await self._finish(turn, self._outcome(generation))

    async def close(self) -> None:
        """The conversation's id may have changed since the last turn, and `rsup resume` needs it."""
        await self._read_transcript()

    @property
    def _has_begun(self) -> bool:
        return bool(self.current) or self._observer.starts != self._starts

    def _new_turn(self) -> Turn:
        return Turn(new_id("turn"), self._booted.peer.id, time.time())

    async def _wait_for_end(self, generation: int) -> None:
        observer = self._observer

        def over() -> bool:
            return observer.generation != generation or (observer.state in RESTING and not observer.lagging)

        while True:
            await observer.read.until(over)
            report = observer.view.report
            if observer.generation != generation or (report and report.state != "working"):
                return
            if not await observer.read.until(lambda: observer.state not in RESTING, STEADY):
                return

    def _outcome(self, generation: int) -> Outcome:
        """As far as the screen tells."""
        if self._observer.generation != generation:
            return "stopped"
        if by_user := self._keyboard.stopped_at > self._began:
            self.user_stopped_at = self._keyboard.stopped_at
        if self._interrupted or by_user:
            return "interrupted"
        return "failed" if self._observer.state is State.FAILED else "completed"

    async def _finish(self, turn: Turn, seen: Outcome) -> None:
        observer, carried, lines, by_user = self._observer, self._carried, self._lines, not self._interrupted
        turn = turn._replace(ended_at=time.time(), outcome=seen, source="screen")
        if seen in ("completed", "failed"):
            turn = turn._replace(reply=last_reply(observer.view, observer.profile))
        self.current, self._carried, self._lines, self._interrupted = None, [], [], False
        self._starts, self._collecting = observer.starts, any(message.wait for message in carried)
        self.recording = True
        observer.read.fire()
        try:
            turn = await self._complete_from_transcript(turn)
            await self._ledger.insist(_close, turn)
        finally:
            self._collecting = self.recording = False
            observer.read.fire()
        if carried and seen == "interrupted" and by_user:
            thrown_back = await observer.read.until(
                lambda: any(mentions(observer.view, observer.profile, line) for line in lines), THROWBACK_TIME
            )
            if thrown_back:
                await self._ledger.insist(tell_thrown_back, carried, "the user stopped the turn")

    async def _complete_from_transcript(self, turn: Turn) -> Turn:
        ended_at = turn.ended_at or 0
        patience = TRANSCRIPT_PATIENCE if turn.outcome == "completed" else STEADY * 2
        deadline = trio.current_time() + patience
        while await self._read_transcript():
            end = _end_of_turn(self._entries, turn.started_at, ended_at)
            if end is not None or trio.current_time() > deadline or self._moved_on(ended_at):
                cut = end + 1 if end is not None else sum(entry.at <= ended_at for entry in self._entries)
                own, self._entries = self._entries[:cut], self._entries[cut:]
                turn = turn._replace(prompt="\n".join(e.text for e in own if e.role == "prompt") or turn.prompt)
                if end is None:
                    return turn
                return turn._replace(outcome=OUTCOMES[own[-1].role], reply=own[-1].text, source="transcript")
            await trio.sleep(TRANSCRIPT_POLL)
        return turn

    def _moved_on(self, ended_at: float) -> bool:
        return any(entry.role == "prompt" and entry.at > ended_at for entry in self._entries)

    async def _read_transcript(self) -> bool:
        """Take in what is new. False if this agent has no transcript."""
        booted, profile = self._booted, self._observer.profile
        if self._generation != self._observer.generation:
            self._generation, self._entries = self._observer.generation, []
            has_one = profile and profile.transcript
            self.conversation = (
                Conversation(profile, booted.files, Path.cwd(), booted.env) if profile and has_one else None
            )
        if not (conversation := self.conversation):
            return False
        self._entries += await trio.to_thread.run_sync(
            lambda: conversation.read([process.pid for process in system.descendants(booted.agent.leader_pid)])
        )
        if conversation.id and conversation.id != self._saved_id and profile is booted.profile:
            await self._ledger.call(_save_conversation, booted.peer.id, conversation.id)
            self._saved_id = conversation.id
        return True


def _end_of_turn(entries: Sequence[Entry], started_at: float, ended_at: float) -> int | None:
    """The index of the entry that closes the turn: what follows its last prompt, before the next turn's."""
    prompts = [index for index, entry in enumerate(entries) if entry.role == "prompt" and entry.at <= ended_at]
    end = None
    for index in range(prompts[-1] + 1 if prompts else 0, len(entries)):
        entry = entries[index]
        if entry.role == "prompt" or (end is not None and entry.at > ended_at):
            break
        if prompts or entry.at >= started_at:
            end = index
    return end


def _close(store: Store, turn: Turn) -> None:
    turns.save(store, turn)
    notices.forward_replies(store)


def _save_conversation(store: Store, peer_id: str, conversation: str) -> None:
    with store.writing():
        store.update("peers", peer_id, conversation=conversation)


def tell_thrown_back(store: Store, messages: Sequence[Message], cause: str) -> None:
    with store.writing():
        for message in messages:
            message = mail.change(store, mail.get(store, message.id), "thrown back", cause)
            news = f"was thrown back into its composer when {cause}, so it may not be acted on"
            notices.tell_sender(store, message, f"{news}. To send it again: rsup message requeue {message.id}")
