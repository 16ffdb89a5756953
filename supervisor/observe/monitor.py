"""Keeps the agent's state current: it lets the screen model catch up between reads, and reads it once it has settled.

Nothing here runs while the agent is quiet. Nothing is typed on a screen that lags or cannot be trusted.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import trio

from rsup.config import profile
from rsup.config.profile import Profile
from rsup.config.states import RESTING, State
from rsup.supervisor import identity, system
from rsup.supervisor.keyboard.actions import Effect
from rsup.supervisor.observe import foreground
from rsup.supervisor.observe.foreground import Foreground
from rsup.supervisor.pty.output import Output
from rsup.supervisor.pty.process import Agent
from rsup.supervisor.runtime.faults import Faults
from rsup.supervisor.runtime.signals import Pulse
from rsup.supervisor.state.read import Reading, read_state
from rsup.vt.status import Report
from rsup.vt.view import View

BUSY = frozenset({State.WORKING, State.COMPACTING})
SLICE = 0.0002
KEY_GAP, LONGEST_TYPING = 0.02, 0.5  # a reading would delay the next key, so it waits for a gap, or this long
SETTLE = 0.002  # this long without output, the screen counts as settled
LONGEST_UNSETTLED = 0.1
PAUSE = 0.04  # between readings, unless someone is looking closely
PAUSE_IN_TURN = 0.4  # a status report cuts it short
FLOOD = 3e6  # bytes a second, from which relaying comes first
ECHO_TIME, SILENT_ECHO_TIME = 1.0, 5.0  # how long a key counts as a draft, with and without any output since
FAULT_SHOWN_FOR = 600
PART = "reading the screen"


def _verdict(state: State, why: str) -> Reading:
    return Reading(state, False, None, (why,), ready=False)


class Monitor:
    def __init__(
        self, agent: Agent, output: Output, faults: Faults, given: Profile | None, env: dict[str, str]
    ) -> None:
        self.reading = _verdict(State.STARTING, "nothing has been drawn yet")
        self.since = time.time()
        self.view: View = output.emulator.view()
        self.profile = given
        self.generation = 0  # counts the programs that have had the foreground
        self._closely = 0
        self.read = Pulse()  # after each reading
        self._agent, self._output, self._faults, self._given = agent, output, faults, given
        self._editors = [
            identity.program(env[name].split()) for name in ("EDITOR", "VISUAL") if env.get(name, "").split()
        ]
        self._profiles: list[Profile] | None = None
        self._foreground = Foreground(agent.pid, given)
        self._foreground_cue: object = None
        self.under_shell = False
        self._previous: Reading | None = None
        self._suspended: dict[int, tuple[Reading | None, Report | None]] = {}
        self._reported: tuple[Report | None, int] = (None, 0)  # and by which process
        self.returned_at = 0.0  # from its editor, by the monotonic clock
        self._key_at = 0.0  # of the last key, unless it may start or stop a turn
        self._busy_readings = 0
        self._read_up_to = 0
        self._unechoed: tuple[float, int, object] | None = None  # when, the output so far, and what was shown
        self._empty_row: str | None = None

    @property
    def state(self) -> State:
        return self.reading.state

    @property
    def lagging(self) -> bool:
        return self._read_up_to != self._output.received

    @property
    def starts(self) -> int:
        """Grows whenever a turn starts, also one too short to be seen on the screen."""
        return self._busy_readings + self._output.work_reports

    @property
    def in_shell(self) -> bool:
        return self.under_shell and self._foreground.group == self._agent.pid

    @property
    def echo_due_in(self) -> float:
        """For how much longer keys that were passed on, and have not shown, count as a draft."""
        if not self._unechoed:
            return 0.0
        at, received, _ = self._unechoed
        return max(at + (SILENT_ECHO_TIME if received == self._output.received else ECHO_TIME) - time.monotonic(), 0.0)

    @property
    def draft(self) -> bool:
        if self.state in (State.SHELL, State.EXITED, State.PROMPT):
            return self.reading.draft
        changed_row = self._empty_row is not None and self._cursor_row() != self._empty_row
        return self.reading.draft or changed_row or self.echo_due_in > 0

    def was_started_with(self, variables: Mapping[str, re.Pattern[str]]) -> bool:
        """Whether some process of the foreground job has an environment that matches."""
        job = (each for each in system.descendants(self._agent.leader_pid) if each.group == self._foreground.group)
        environments = (system.environment(process.pid) for process in job)
        return any(all(want.search(env.get(name, "")) for name, want in variables.items()) for env in environments)

    def note_key(self, effect: Effect) -> None:
        self._key_at = time.monotonic() if effect in (Effect.INSERT, Effect.OTHER) else 0.0
        if effect is Effect.INSERT:
            self._unechoed = (time.monotonic(), self._output.received, self._shown())
            # With no rules for a composer, there is a draft until the cursor's row is as it was.
            if not (self.profile and self.profile.screen) and self._empty_row is None:
                self._empty_row = self._cursor_row()
        elif effect is Effect.CLEAR:
            self._empty_row = None
        elif effect is Effect.SUBMIT:
            self._empty_row = None
            self._output.urgent.set()  # a turn that has just ended must be seen before the next begins

    def look(self) -> Reading:
        """The state as of this instant: all output is taken in first."""
        with self._faults.contained(PART):
            self._follow_foreground(surely=True)
        self._output.pump()
        self._read(None)
        return self.reading

    @contextmanager
    def looking_closely(self) -> Iterator[None]:
        self._closely += 1
        self._output.urgent.set()
        try:
            yield
        finally:
            self._closely -= 1

    async def run(self) -> None:
        while True:
            await self._output.dirty.wait()
            await self._wait_for_gap_in_keys()
            await self._wait_until_settled()
            await self._catch_up()
            if self._output.emulator.stale:
                await self._ask_for_repaint()
            self._read(SLICE)
            self._output.redraw()
            if not self._closely:
                reported_or_unneeded = self.view.report or not self._output.mail_waits
                in_turn = self.state is State.WORKING and reported_or_unneeded
                await self._output.urgent.wait(PAUSE_IN_TURN if in_turn else PAUSE)

    async def _wait_for_gap_in_keys(self) -> None:
        deadline = time.monotonic() + LONGEST_TYPING
        while not self._closely and (left := min(self._key_at + KEY_GAP, deadline) - time.monotonic()) > 0:
            await trio.sleep(left)

    async def _wait_until_settled(self) -> None:
        output, deadline = self._output, trio.current_time() + LONGEST_UNSETTLED
        received = None
        while (received != output.received or not output.emulator.at_boundary) and trio.current_time() < deadline:
            received = output.received
            await trio.sleep(SETTLE)
        output.dirty.clear()

    async def _catch_up(self) -> None:
        output, received, began = self._output, self._output.received, trio.current_time()
        last = began
        with self._faults.contained(PART):
            while not output.emulator.catch_up(SLICE):
                now = trio.current_time()
                if self.state in RESTING and now - began > LONGEST_UNSETTLED:
                    self._set(_verdict(State.UNKNOWN, "the screen model is catching up with a flood of output"))
                flooding = output.received - received > FLOOD * (now - last)
                received, last = output.received, now
                await trio.sleep(PAUSE if flooding else 0)

    async def _ask_for_repaint(self) -> None:
        """The model has skipped output. Agents repaint when their size changes."""
        self._set(_verdict(State.UNKNOWN, "output was skipped; the agent has been asked to repaint"))
        self._output.emulator.stale = False
        size = self._agent.size
        if self.profile and size[1] > 1:
            narrower = (size[0], size[1] - 1, *size[2:])
            self._output.resize(narrower)
            await trio.sleep(0.15)
            if self._agent.size == narrower:
                self._output.resize(size)
            await trio.sleep(0.15)

    def _read(self, budget: float | None) -> None:
        emulator = self._output.emulator
        try:
            if not emulator.catch_up(budget):
                self._output.dirty.set()
                return
            self._follow_foreground()
            self.view = emulator.view()
            reading = self._judge()
            self._faults.clear(PART, FAULT_SHOWN_FOR)
        except Exception as error:
            self._faults.report(PART, error)
            reading = _verdict(State.UNKNOWN, f"a fault in {PART}: {error!r}")
        self._read_up_to = self._output.received
        self._set(reading)

    def _set(self, reading: Reading) -> None:
        if reading.state is not self.state:
            self.since = time.time()
            self._busy_readings += reading.state in BUSY and self.state not in BUSY
        self.reading = reading
        if self._unechoed and self._unechoed[2] != self._shown():
            self._unechoed = None
        self.read.fire()

    def _judge(self) -> Reading:
        if self._agent.status is not None:
            return _verdict(State.EXITED, "the agent has ended")
        if self._agent.stopped or self._foreground.away:
            return _verdict(State.SHELL, "the agent is suspended" if self._agent.stopped else self._foreground.away)
        if self._output.emulator.stale:
            return _verdict(State.UNKNOWN, "output was skipped")
        if not self.profile and not self.view.report:
            why = f"{self._foreground.program} has no profile and sends no status reports"
            return _verdict(State.SHELL if self.under_shell else State.UNKNOWN, why)
        self._previous = reading = read_state(self.view, self.profile, self._previous)
        if reading.state in RESTING and reading.composer is not None and not self.view.bracketed_paste:
            return _verdict(State.UNKNOWN, "a composer is on the screen, but the program takes no pastes")
        return reading

    def _follow_foreground(self, surely: bool = False) -> None:
        """Look at the processes only when something suggests that another has the terminal."""
        group, modes, was = self._agent.foreground_group(), self._output.emulator.modes, self._foreground
        unsure = surely or not was.profile or self.state in (State.UNKNOWN, State.SHELL)
        cue = (group, modes.bracketed_paste, modes.alternate_screen, self._output.emulator.report is None)
        if (cue == self._foreground_cue and not unsure) or self._agent.status is not None:
            return
        self._foreground_cue = cue
        processes = system.descendants(self._agent.leader_pid)
        if not processes or processes[0].argv[4:5] == (identity.LEADER_MARK,):
            self._foreground_cue = None  # the agent is between fork and exec, or has just ended
            return
        self.under_shell = identity.is_interactive_shell(processes[0].argv)
        now = foreground.identify(group, processes, self._known_profiles(group), self._given, self._editors)
        if now.program and self.under_shell and self._given:
            now = Foreground(group, self._given)
        self._foreground = now
        if was.away and not now.away and group == was.group:
            self.returned_at = time.monotonic()
        if not now.profile:
            self._forget_orphaned_report(group, processes)
        # An agent's editor runs in the agent's group, and the agent is as it was afterwards.
        if group != was.group or (not now.away and now.profile != self.profile):
            self._change_program(was, now, {process.group for process in processes})

    def _forget_orphaned_report(self, group: int, processes: list[system.Process]) -> None:
        """With no profile a report is the only evidence, and it must not outlast the process that sent it."""
        emulator = self._output.emulator
        if emulator.report is not self._reported[0]:
            self._reported = (emulator.report, foreground.reporter(group, processes))
        elif all(process.pid != self._reported[1] for process in processes):
            emulator.report = None

    def _change_program(self, was: Foreground, now: Foreground, groups: set[int]) -> None:
        """What is known of a program holds for it alone, and again when it comes back from Ctrl-Z."""
        emulator = self._output.emulator
        self.generation += 1
        self.profile, self._empty_row = now.profile, None
        remembered = self._suspended.pop(now.group, None)
        if now.group != was.group:
            self._suspended[was.group] = (self._previous, emulator.report)
            self._suspended = {group: known for group, known in self._suspended.items() if group in groups}
        if self.profile is None and was.profile and was.group not in groups and self.in_shell:
            self._output.undo_for_shell()
        self._previous = remembered[0] if remembered else None
        if now.away or was.profile:
            emulator.report = None
        elif remembered and not emulator.report:
            emulator.report = remembered[1]

    def _known_profiles(self, group: int) -> list[Profile]:
        if self._given and group == self._agent.pid:
            return []
        if self._profiles is None:
            self._profiles = []
            with self._faults.contained("the profiles"):
                self._profiles = profile.load_all()
        return self._profiles

    def _shown(self) -> object:
        return self.state, self.reading.composer if self.reading.composer is not None else self._cursor_row()

    def _cursor_row(self) -> str:
        return self.view.lines[self.view.cursor[0]]
