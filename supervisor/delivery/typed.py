"""Type, look, then Enter: every key that rsup presses in an agent's composer. The caller holds the user's keys.

Enter is written only in the same instant as a look that finds the composer holding our text and nothing else.
Text is erased only if it is ours, and only while the composer has the keyboard.
"""

import time
from collections.abc import Callable, Collection
from enum import Enum, auto
from typing import NamedTuple

import trio

from rsup.config.screen_rules import Typing
from rsup.config.states import RESTING, State
from rsup.supervisor import steps
from rsup.supervisor.keyboard.actions import Effect
from rsup.supervisor.messages.line import pastes
from rsup.supervisor.messages.receipts import STOP_PATIENCE
from rsup.supervisor.observe.monitor import BUSY, Monitor
from rsup.supervisor.pty.input import Input
from rsup.supervisor.pty.output import Output
from rsup.supervisor.state.composer import holds, holds_only_part_of, mentions
from rsup.vt.keys import PASTE_END, PASTE_START

DRAW_PATIENCE = 5.0  # for a paste to show; it takes 20 ms on a machine that is not overloaded
LAST_LOOK_PATIENCE = 0.5
REAPPEAR_TIME = 0.4  # for a dialog to close, for text that it hid to show, and for a stopped prompt to come back
BLIND_DELAY = 0.2
KEYS_HELD_AFTER_ENTER = 2.0
TAKE_PATIENCE = 10.0
MOST_ENTERS = 3
KILL_LINE, BACKSPACE = b"\x15", b"\x7f"


class Job(NamedTuple):
    text: str
    states: Collection[State]  # in which it may be typed
    raw: bool = False  # a command, which may open a popup or change the composer's mode
    blind: bool = False  # --force, where there is no composer to look at


class Enter(NamedTuple):
    """How things stood when Enter, or the steering key, was last pressed."""

    at: float = 0.0  # taken before the key, so that the agent cannot have recorded the prompt earlier
    starts: int = 0
    resting: bool = False
    empty_rows: int = 0
    steered: bool = False


class Leftover(Enum):
    GONE = auto()  # nothing of it is left, and the model never had it
    MIXED = auto()  # it is in the user's hands, theirs to send or delete


class Typist:
    def __init__(self, output: Output, monitor: Monitor, keyboard: Input) -> None:
        self._output, self._monitor, self._keyboard = output, monitor, keyboard
        self._typed = ""
        self._generation = self._inserts = 0
        self._enter = Enter()
        self._stray = ""  # a paste that never showed, and may yet

    @property
    def rules(self) -> Typing:
        return self._monitor.profile.typing if self._monitor.profile else Typing()

    @property
    def has_typed(self) -> bool:
        return bool(self._typed)

    @property
    def entered_at(self) -> float:
        return self._enter.at

    @property
    def sees_stray(self) -> bool:
        return bool(self._stray and self._monitor.reading.composer) and self._holds(self._stray)

    async def erase_stray(self) -> None:
        self._begin()
        self._typed, self._stray = self._stray, ""
        await self._erase()

    async def interrupt(self, erase: bool) -> str | None:
        """Stop the running turn. Returns what it threw back into the composer; None if it runs on."""
        self._begin()
        monitor = self._monitor
        for _ in range(2):  # in vim mode, the first Esc only leaves insert mode
            for index, key in enumerate(self.rules.interrupt):
                await trio.sleep(BLIND_DELAY * bool(index))
                if monitor.look().state not in (*BUSY, State.PAUSED):
                    break
                self._write(key.encode())
            if await self._until(lambda: monitor.state in RESTING, STOP_PATIENCE / 2):
                break
        else:
            return None
        await self._until(lambda: monitor.reading.draft, REAPPEAR_TIME)
        self._typed = thrown_back = monitor.reading.composer or ""
        if erase:
            await self._erase()
        return thrown_back

    async def paste(self, job: Job) -> bool:
        """Whether the composer now holds the text. If not, `take_back` must follow."""
        self._begin()
        monitor = self._monitor
        if monitor.state not in job.states or (monitor.draft and not job.blind):
            return False
        for piece in [job.text] if job.raw else pastes(job.text, self.rules.paste_limit):
            self._typed += piece
            data = piece.encode(errors="replace")
            self._write(PASTE_START + data + PASTE_END if self._output.emulator.modes.bracketed_paste else data)
            steps.reached("pasted")
            if job.blind:
                await trio.sleep(BLIND_DELAY)
                continue
            await self._until(lambda: self._shows(job) or self._is_barred(job), DRAW_PATIENCE)
            if not self._shows(job):
                return False
        await trio.sleep(max(self.rules.enter_delay, BLIND_DELAY * job.raw))
        return True

    async def press_enter(self, job: Job) -> bool:
        monitor, deadline = self._monitor, trio.current_time() + LAST_LOOK_PATIENCE
        is_bound = not self.rules.steer_needs or monitor.was_started_with(self.rules.steer_needs)  # before the look
        while True:
            monitor.look()
            if self._shows(job) and self._output.emulator.at_boundary and not self._output.to_agent.pending:
                steered = monitor.state in BUSY and not job.raw and is_bound and self._has_steering_key
                resting = monitor.state in RESTING
                self._enter = Enter(time.time(), monitor.starts, resting, self._empty_rows, steered)
                self._write(self.rules.steer.encode() if steered else b"\r")
                return True
            if self._is_barred(job) or trio.current_time() > deadline:
                return False
            with trio.move_on_at(deadline):
                await monitor.read.wait()

    async def steering_hit_dialog(self) -> bool:
        """Whether a dialog opened before the steering key, which answers none, was seen to work."""
        monitor = self._monitor

        def outcome_shows() -> bool:
            return monitor.state is State.PROMPT or monitor.reading.composer == "" or self._left

        return (
            self._enter.steered
            and await self._until(outcome_shows, KEYS_HELD_AFTER_ENTER)
            and monitor.state is State.PROMPT
        )

    async def wait_until_taken(self, job: Job) -> bool:
        """Whether there is evidence that the agent took the text. The user's keys are let go on the way."""
        monitor, received = self._monitor, self._output.received

        def taken() -> bool:
            if self._enter.resting and monitor.starts != self._enter.starts:
                return True
            if self._left:
                return False
            if job.blind:
                return self._output.received != received
            if job.raw:
                return not self._shows(job) or monitor.reading.composer == ""
            if not self._has_composer:
                return not self._holds(self._typed)
            # Once the user has the keyboard, an empty composer may be their doing.
            return monitor.reading.composer == "" and (self._keyboard.held or self._keyboard.typed_at < let_go_at)

        let_go_at = self._keyboard.typed_at + 1e-6
        for _ in range(MOST_ENTERS):
            await self._until(lambda: taken() or self._left or self._has_line_break, KEYS_HELD_AFTER_ENTER)
            missed = self._has_line_break or (self._enter.steered and monitor.state in RESTING and self._shows(job))
            if taken() or not missed or not await self._enter_again(job):
                break
        if taken():
            return True
        self._keyboard.release()
        await self._until(lambda: taken() or self._left, TAKE_PATIENCE)
        if not taken() and monitor.state is State.PROMPT:  # a dialog may hide the outcome for as long as it is open
            await monitor.read.until(lambda: monitor.state is not State.PROMPT)
            await self._until(taken, REAPPEAR_TIME)
        if taken():
            return True
        self._stray = self._typed
        return False

    @property
    def _has_steering_key(self) -> bool:
        unless = self.rules.steer_unless
        return self.rules.steer != "\r" and not (unless and unless.search("\n".join(self._monitor.view.lines)))

    @property
    def _has_line_break(self) -> bool:
        """An overloaded agent may take Enter for the end of the paste. The empty row proves that nothing was sent."""
        added = self._empty_rows > self._enter.empty_rows
        return added and self._monitor.starts == self._enter.starts and self._holds(self._typed)

    @property
    def _empty_rows(self) -> int:
        """At the composer's end. Text that the agent wraps wrongly can leave one there before any Enter."""
        text = self._monitor.reading.composer or ""
        return len(text) - len(text.rstrip("\n"))

    async def _enter_again(self, job: Job) -> bool:
        """After a line break, or a steering key that came when the turn had just ended."""
        self._write(BACKSPACE * self._has_line_break)
        if not await self._until(lambda: self._empty_rows <= self._enter.empty_rows, DRAW_PATIENCE):
            return False
        await trio.sleep(2 * max(self.rules.enter_delay, BLIND_DELAY))
        return await self.press_enter(job)

    async def take_back(self, submitted: bool = False) -> Leftover:
        """Leave nothing of an unsent text behind. While a dialog hides it, the user's keys go through one by one."""
        monitor, keyboard = self._monitor, self._keyboard
        if not self._typed:
            return Leftover.GONE
        while not self._left and not self._in_composer:
            await monitor.read.until(lambda: keyboard.waiting or self._left or self._in_composer)
            if keyboard.waiting and not self._left and not self._in_composer:
                shown = monitor.view.lines
                keyboard.split_next()
                in_dialog, effect = monitor.state is State.PROMPT, await keyboard.pass_one()
                closes = effect in (Effect.SUBMIT, Effect.STOP)
                submitted |= effect is Effect.SUBMIT and not in_dialog
                await self._until(
                    lambda: self._in_composer or (not closes and monitor.view.lines != shown), REAPPEAR_TIME
                )
        if submitted and not await self._until(lambda: self._holds(self._typed), REAPPEAR_TIME):  # it may have gone in
            return Leftover.MIXED
        if self._left:
            if monitor.in_shell:  # it may have read a paste that the agent never did
                self._write(KILL_LINE)
            return Leftover.GONE
        if not self._has_composer:
            self._write(self.rules.erase.encode() * len(self._typed) * self._holds(self._typed))
            return Leftover.GONE
        if not await self._until(lambda: monitor.reading.composer, REAPPEAR_TIME):
            self._stray = self._typed
            return Leftover.GONE
        untouched = keyboard.inserts == self._inserts
        if self._holds(self._typed) or (untouched and holds_only_part_of(monitor.view, monitor.profile, self._typed)):
            await self._erase()
            return await self.take_back() if not self._in_composer else self._what_is_left()
        return self._what_is_left()

    def _what_is_left(self) -> Leftover:
        monitor = self._monitor
        return Leftover.MIXED if mentions(monitor.view, monitor.profile, self._typed) else Leftover.GONE

    async def _erase(self) -> None:
        """Erase until the composer is empty, looking after each run of keys."""
        monitor, rules = self._monitor, self.rules
        while (shown := monitor.look().composer) and not self._left:
            self._write(rules.erase.encode() * min(len(shown) + 1, rules.erase_burst))
            if not await self._until(lambda: monitor.reading.composer != shown, DRAW_PATIENCE):
                return

    def _begin(self) -> None:
        self._monitor.look()
        self._typed, self._generation, self._inserts = "", self._monitor.generation, self._keyboard.inserts

    @property
    def _left(self) -> bool:
        """Whether the agent that was typed into has lost the terminal."""
        return self._monitor.generation != self._generation or self._monitor.state is State.EXITED

    @property
    def _has_composer(self) -> bool:
        return bool(self._monitor.profile and self._monitor.profile.screen)

    @property
    def _in_composer(self) -> bool:
        if self._has_composer:
            return self._monitor.reading.composer is not None and self._monitor.state is not State.PROMPT
        return self._monitor.state not in (State.PROMPT, State.SHELL)

    def _holds(self, text: str) -> bool:
        return holds(self._monitor.view, self._monitor.profile, text)

    def _shows(self, job: Job) -> bool:
        monitor = self._monitor
        if self._left or monitor.lagging:
            return False
        if job.blind:
            return monitor.state in job.states
        if job.raw and self._has_composer:
            return bool(monitor.reading.composer) and monitor.state in (*job.states, State.SHELL)
        return monitor.state in job.states and self._holds(self._typed.rpartition("\n")[2])

    def _is_barred(self, job: Job) -> bool:
        """A half-drawn screen may read as unknown, so that is no reason to give up."""
        passing = (*job.states, State.UNKNOWN, *([State.SHELL] if job.raw else []))
        return self._left or self._monitor.state not in passing

    async def _until(self, condition: Callable[[], object], timeout: float) -> bool:
        with self._monitor.looking_closely():
            return await self._monitor.read.until(condition, timeout)

    def _write(self, keys: bytes) -> None:
        self._output.to_agent.write(keys)
