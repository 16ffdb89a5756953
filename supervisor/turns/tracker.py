"""Follows the agent's turns, and records each with its final message: from the transcript, or else from the screen."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import chain

import trio

from rsup.config.states import RESTING, State
from rsup.supervisor.messages import turn_ends
from rsup.supervisor.observe.monitor import BUSY, Monitor
from rsup.supervisor.pty.input import Input
from rsup.supervisor.runtime.async_store import AsyncStore
from rsup.supervisor.state.composer import mentions
from rsup.supervisor.state.read import last_reply
from rsup.supervisor.store import turns
from rsup.supervisor.store.db import new_id
from rsup.supervisor.store.mail import Message
from rsup.supervisor.store.turns import Outcome, Turn
from rsup.supervisor.turns.exchanges import Exchange, before_next_turn, take_answered
from rsup.supervisor.turns.open_turn import OpenTurn, Submitted
from rsup.supervisor.turns.transcript import TranscriptReader

START_PATIENCE = 2.0  # from Enter until the agent is seen to work; a command may start no turn at all
MESSAGE_PATIENCE = 30.0  # the same for a message, which must start one
STEADY = 0.08  # without status reports, how long the screen must rest before that ends a turn
TRANSCRIPT_PATIENCE, TRANSCRIPT_POLL = 2.0, 0.02
IN_TURN_POLL = 0.25
UNSEEN_TURN_POLLS = (0.25, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 14.0)  # pauses; after the last, a quiet agent wakes nothing
SURE_POLLS = 3  # of those, after any sign of activity
CATCH_UP_TIME = 0.4
THROWBACK_TIME = 1.0
NEVER_BEGAN = "the agent was not seen to start work on it"


class TurnTracker:
    def __init__(
        self, peer_id: str, store: AsyncStore, monitor: Monitor, keyboard: Input, transcript: TranscriptReader
    ) -> None:
        self.user_stopped_at = 0.0  # by the monotonic clock
        self.recording = False  # a turn has ended, and is not yet in the store
        self._peer_id, self._store, self._transcript = peer_id, store, transcript
        self._monitor, self._keyboard = monitor, keyboard
        self._open: OpenTurn | None = None
        self._began = self._ended = 0.0  # by the monotonic clock
        self._collecting = False
        self._starts = 0

    @property
    def unsettled(self) -> bool:
        """Whether a resting state is too early to type in: a turn is starting, ending, or has a reply to fetch."""
        return self._has_begun or self._collecting

    @property
    def running(self) -> bool:
        """Whether there is work to interrupt. An agent that reports an error has stopped, even at a limit."""
        state, report = self._monitor.state, self._monitor.view.report
        return state in BUSY or (state is State.PAUSED and not (report and report.state == "error"))

    @property
    def user_added(self) -> bool:
        """Whether the user submitted text during this turn, which the agent may still be keeping for later."""
        return self._keyboard.submitted_at > self._began

    def carry(self, messages: Sequence[Message], line: str, entered_at: float) -> Turn:
        """Enter has been pressed on these. Returns the turn that they start, or steer."""
        steers = self._has_begun
        now = self._open = self._open or OpenTurn(self._new_turn()._replace(prompt="" if steers else line))
        now.typed.append(Submitted(line, messages, entered_at, steers))
        self._monitor.read.fire()
        return now.turn

    def note_interrupt(self) -> list[Message]:
        """rsup is about to stop this turn. Returns what it typed in it."""
        now = self._open = self._open or OpenTurn(self._new_turn())
        now.interrupted_at = time.time()
        return now.messages

    def note_running_on(self) -> None:
        if self._open:
            self._open.interrupted_at = 0.0

    async def run(self) -> None:
        monitor = self._monitor
        await self._transcript.read()
        while True:
            await self._wait_for_turn()
            now = self._open = self._open or OpenTurn(self._new_turn())
            self._began, generation = time.monotonic(), monitor.generation
            began = await self._wait_for_start(now, generation)
            await self._wait_for_end(now, generation)
            seen = self._outcome(now, generation)
            if seen == "completed" and not began and monitor.starts == self._starts:
                seen, now.turn = "failed", now.turn._replace(reply=NEVER_BEGAN)
            await self._finish(now, seen)

    @property
    def _has_begun(self) -> bool:
        return bool(self._open) or self._monitor.starts != self._starts

    def _new_turn(self) -> Turn:
        return Turn(new_id("turn"), self._peer_id, time.time())

    async def _wait_for_turn(self) -> None:
        """Meanwhile read the transcript, for a while after each sign that something happened.

        A menu or the agent's arguments may have chosen another conversation. And a quick turn may show nowhere else:
        if it ends before Claude Code's next frame, no `working` is drawn or reported.
        """
        monitor, transcript = self._monitor, self._transcript

        def signs() -> object:
            return monitor.since, monitor.view.report, self._keyboard.submitted_at

        def stirred() -> bool:
            return self._has_begun or transcript.outdated or (monitor.state in RESTING and signs() != seen)

        seen = signs()
        pauses: Iterator[float] = chain([0.0], self._pauses(sure=0))
        while True:
            if await monitor.read.until(stirred, next(pauses, math.inf)):
                if self._has_begun:
                    return
                seen, pauses = signs(), self._pauses(SURE_POLLS)
            if await transcript.read() and not self._has_begun and monitor.state in RESTING:
                await self._record_unseen()

    def _pauses(self, sure: int) -> Iterator[float]:
        """Past the first `sure`, only if a prompt has no answer, or the user pressed Enter since the last seen turn."""
        for index, pause in enumerate(UNSEEN_TURN_POLLS):
            if index >= sure and not (self._transcript.entries or self._keyboard.submitted_at > self._ended):
                return
            yield pause

    async def _record_unseen(self) -> None:
        entries = self._transcript.entries
        answered, entries[:] = take_answered(entries)
        for exchange in answered:
            began, ended = exchange.entries[0].at, exchange.entries[-1].at
            turn = OpenTurn(self._new_turn()._replace(started_at=began, ended_at=ended)).told_by(exchange)
            await self._store.insist(turn_ends.close, turn)

    async def _wait_for_start(self, now: OpenTurn, generation: int) -> bool:
        """False if a message was typed, and nothing came of it."""
        monitor, was = self._monitor, self._monitor.state
        shown = last_reply(monitor.view, monitor.profile)
        await self._store.insist(turns.save, now.turn)

        def stirred() -> bool:
            halted = monitor.state is not was and monitor.state in (State.PROMPT, State.PAUSED, State.FAILED)
            stopped = monitor.generation != generation or self._keyboard.stopped_at > self._began
            return monitor.starts != self._starts or halted or stopped

        while not await monitor.read.until(stirred, IN_TURN_POLL):
            waited = time.monotonic() - self._began
            has_transcript = await self._transcript.read()
            if now.exchanges(self._transcript.entries)[-1].closings:  # too quick for the screen
                return True
            if waited > START_PATIENCE:
                answered = not has_transcript and last_reply(monitor.view, monitor.profile) != shown
                if answered or not now.has_mail:
                    return True
            if waited > MESSAGE_PATIENCE:
                return False
        await self._transcript.read()
        return True

    async def _wait_for_end(self, now: OpenTurn, generation: int) -> None:
        monitor = self._monitor

        def may_hide_reply() -> bool:
            """Queued text starts the next turn with no rest between, and a waiter should not sit through that."""
            added_to = self.user_added or any(typed.steers for typed in now.typed)
            return bool(self._transcript.conversation) and added_to and any(message.wait for message in now.messages)

        def over() -> bool:
            return monitor.generation != generation or (monitor.state in RESTING and not monitor.lagging)

        while True:
            await monitor.read.until(lambda: over() or may_hide_reply())
            while not await monitor.read.until(over, IN_TURN_POLL):
                await self._transcript.read()
                await self._split_off(now, len(self._transcript.entries))
            report = monitor.view.report
            if monitor.generation != generation or (report and report.state != "working"):
                return
            if not await monitor.read.until(lambda: monitor.state not in RESTING, STEADY):
                return

    def _outcome(self, now: OpenTurn, generation: int) -> Outcome:
        """As far as the screen tells."""
        if self._monitor.generation != generation:
            return "stopped"
        if by_user := self._keyboard.stopped_at > self._began:
            self.user_stopped_at = self._keyboard.stopped_at
        if now.interrupted_at or by_user:
            return "interrupted"
        return "failed" if self._monitor.state is State.FAILED else "completed"

    async def _finish(self, now: OpenTurn, seen: Outcome) -> None:
        monitor, ended_at = self._monitor, time.time()
        has_reply = seen in ("completed", "failed") and not now.is_command
        shown = last_reply(monitor.view, monitor.profile) if has_reply else ""
        self._open, self._ended = None, time.monotonic()
        self._starts, self._collecting = monitor.starts, any(message.wait for message in now.messages)
        self.recording = True
        monitor.read.fire()
        try:
            exchange = await self._last_exchange(now, seen, ended_at)
            turn = now.turn._replace(ended_at=ended_at, outcome=seen, source="transcript")
            if not (self._transcript.conversation and self._transcript.conversation.available):
                turn = turn._replace(source="screen", reply=turn.reply or shown)
            now.turn = turn
            turn = now.told_by(exchange)
            await self._store.insist(
                turn_ends.close if turn.prompt or turn.reply or now.typed else turn_ends.drop, turn
            )
        finally:
            self._collecting = self.recording = False
            monitor.read.fire()
        await self._tell_if_forgotten(turn, now.typed)
        if now.messages and seen == "interrupted" and not now.interrupted_at:
            thrown_back = await monitor.read.until(
                lambda: any(mentions(monitor.view, monitor.profile, typed.line) for typed in now.typed),
                THROWBACK_TIME,
            )
            if thrown_back:
                await self._store.insist(turn_ends.tell_thrown_back, now.messages, "the user stopped the turn")

    async def _last_exchange(self, now: OpenTurn, seen: Outcome, ended_at: float) -> Exchange:
        """Take the turn's entries, once the transcript has caught up with the screen."""
        # A reply that was read in mid-turn may be an aside, and the answer to added text may not be written yet.
        if self._transcript.conversation and (self.user_added or now.exchanges(self._transcript.entries)[-1].closings):
            await trio.sleep(CATCH_UP_TIME)
        deadline = trio.current_time() + (TRANSCRIPT_PATIENCE if seen == "completed" else STEADY * 2)
        while await self._transcript.read():
            cut = await self._split_off(now, before_next_turn(self._transcript.entries, ended_at))
            exchange, later = (
                now.exchanges(self._transcript.entries[:cut])[-1],
                Exchange(self._transcript.entries[cut:], []),
            )
            missing = [typed for typed in now.typed if typed.steers and not exchange.has(typed.line, typed.at)]
            if (exchange.closings and not missing) or trio.current_time() > deadline or later.prompts:
                del self._transcript.entries[:cut]
                if kept := [typed for typed in missing if later.has(typed.line, typed.at)]:  # for the next turn
                    following = self._open = self._open or OpenTurn(self._new_turn())
                    following.typed += kept
                    now.typed = [typed for typed in now.typed if typed not in kept]
                    await self._hand_on(now.turn, following)
                return exchange
            await trio.sleep(TRANSCRIPT_POLL)
        return Exchange([], [])

    async def _split_off(self, now: OpenTurn, count: int) -> int:
        """Record each exchange but the last, among `count` entries, as a turn. Returns how many of them are left."""
        while len(found := now.exchanges(self._transcript.entries[:count])) > 1:
            first, rest = found[0], [entry for exchange in found[1:] for entry in exchange.entries]
            self._transcript.entries[:count], count = rest, len(rest)
            answered = [typed for typed in now.typed if first.has(typed.line * typed.steers, typed.at)]
            now.typed = [typed for typed in now.typed if typed not in answered]
            following = self._new_turn()._replace(started_at=rest[0].at if rest else now.turn.started_at)
            following = following._replace(prompt="\n".join(each.text for each in found[1].prompts) or now.turn.prompt)
            now.turn = now.turn._replace(
                started_at=first.entries[0].at, ended_at=first.entries[-1].at, outcome="completed", source="transcript"
            )
            ended, now.turn = now.told_by(first), following
            await self._hand_on(ended, now)
            await self._tell_if_forgotten(ended, answered)
        return count

    async def _tell_if_forgotten(self, turn: Turn, typed: Sequence[Submitted]) -> None:
        profile, messages = self._monitor.profile, [message for each in typed for message in each.messages]
        if messages and turn.outcome == "interrupted" and profile and profile.typing.forgets_stopped:
            await self._store.insist(turn_ends.tell_forgotten, messages)

    async def _hand_on(self, turn: Turn, following: OpenTurn) -> None:
        """Save both, and let the waiters for what `following` carries wait for that."""
        messages = following.messages
        with trio.move_on_after(TRANSCRIPT_PATIENCE):  # a delivery that is being confirmed names the old turn
            while await self._store.call(turn_ends.any_open, messages):
                await trio.sleep(TRANSCRIPT_POLL)
        await self._store.insist(turn_ends.save_both, turn, following.turn, messages)
