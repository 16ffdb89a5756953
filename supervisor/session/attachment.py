"""Who is at the agent's terminal: attaching, taking over, detaching, suspending, and a terminal that goes away."""

import signal
from collections.abc import Iterable
from functools import partial

import trio

from rsup.supervisor.delivery.scheduler import Scheduler
from rsup.supervisor.pty.size import WINSIZE, Size, usable
from rsup.supervisor.pty.viewer import Viewer, clean_up_after
from rsup.supervisor.session.early_relay import EarlyRelay
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.wire.frames import Tag

BOUNDARY_PATIENCE = 0.3
TO_LAST_ROW = b"\x1b[9999B"
PUSH_TITLE, POP_TITLE, NO_TITLE = b"\x1b[22;0t", b"\x1b[23;0t", b"\x1b]0;\x07"
KEY_RELEASE = b":3u"  # how one ends, in the kitty protocol
ARE_YOU_THERE, HERE = b"\x1b[5n", b"\x1b[0n"  # DSR
ROUND_TRIP_PATIENCE = 1.0


class Farewell:
    """Says goodbye to a viewer whose user has pressed a key to leave.

    The release of that key may be on its way, over SSH for as long as a round trip, and the shell or the next agent
    would take it for text. So a terminal that reports releases is asked a question, and read until it has answered.
    """

    def __init__(self, viewer: Viewer, nursery: trio.Nursery) -> None:
        self._viewer, self._nursery = viewer, nursery
        self._reports_releases, self._last_keys = False, b""
        self._answered = trio.Event()

    def overhear(self, keys: bytes) -> None:
        keys, self._last_keys = self._last_keys + keys, (self._last_keys + keys)[1 - len(HERE) :]
        self._reports_releases |= KEY_RELEASE in keys
        if HERE in keys:
            self._answered.set()

    def say(self, **words: object) -> None:
        if not self._reports_releases:
            return self._viewer.goodbye(**words)
        self._answered = trio.Event()
        self._viewer.show(ARE_YOU_THERE)
        return self._nursery.start_soon(self._say_once_answered, words)

    async def _say_once_answered(self, words: dict[str, object]) -> None:
        with trio.move_on_after(ROUND_TRIP_PATIENCE):
            await self._answered.wait()
        self._viewer.goodbye(**words)


class Attachment:
    def __init__(self, parts: Parts, scheduler: Scheduler) -> None:
        self._parts, self._scheduler = parts, scheduler
        self._agent, self._output = parts.booted.agent, parts.output
        self._ends_with_terminal = self._title_pushed = False
        self._farewell: Farewell | None = None  # of the viewer that attached last
        parts.peer_line.leave = self._detach

    def attach_first(self, early: EarlyRelay) -> Viewer:
        """The terminal in which the agent was started. Only its closing can end the agent."""
        viewer = self._output.viewer = Viewer(early.connection, self._parts.booted.order.terminal or {}, early.decoder)
        self._ends_with_terminal = self._parts.booted.settings.run.on_hangup == "end"
        self._output.scan(early.output, answered=True)
        viewer.show(b"", self._output.emulator.modes)
        return viewer

    async def attach(self, viewer: Viewer, size: Size) -> None:
        output = self._output
        await self._parts.monitor.read.until(lambda: output.emulator.at_boundary, BOUNDARY_PATIENCE)
        self._part_with_viewer(note=f"{self._scheduler.peer.name} was attached in another terminal")
        output.resize(size)
        output.viewer, self._title_pushed = viewer, True
        # The repaint would erase what the shell has on the main screen, so that goes into the scrollback.
        viewer.show(PUSH_TITLE + b"\n" * size[0] * (not output.emulator.modes.alternate_screen))
        output.repaint()
        if self._agent.stopped:
            self._agent.signal(signal.SIGCONT)
        await self.serve(viewer, [])

    async def serve(self, viewer: Viewer, early: Iterable[tuple[int, bytes]]) -> None:
        """Until the client has gone."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._output.repaint_when_drained, viewer)
            farewell = self._farewell = Farewell(viewer, nursery)
            await viewer.run(partial(self._on_frame, viewer, farewell), self._output.to_agent, early)
            nursery.cancel_scope.cancel()
        if not viewer.parted and not viewer.suspended:
            clean_up_after(viewer.terminal, viewer.undo)
        if viewer is self._output.viewer:
            self._vacate()
            if self._ends_with_terminal:
                self._agent.hang_up()

    def suspend(self) -> None:
        """The agent has stopped, so the job that the user's shell knows of stops too."""
        viewer = self._output.viewer
        if viewer and not viewer.suspended:
            self._output.drain()
            self._output.leave_clean()
            viewer.suspend()

    async def part(self, status: int) -> None:
        if viewer := self._output.viewer:
            self._output.leave_clean()
            viewer.show(self._shells_title() if self._title_pushed else b"")
            viewer.goodbye(status=status)
            self._output.viewer = None
            # A client that is slow, or stopped, still gets all of the output.
            while viewer.buffer.pending:
                await viewer.buffer.progress.wait()

    def _on_frame(self, viewer: Viewer, farewell: Farewell, tag: int, payload: bytes) -> None:
        if tag == Tag.KEYS:
            farewell.overhear(payload)
        if viewer is not self._output.viewer:
            return
        try:  # cheaper than `contained`, and this runs for every key
            if tag == Tag.KEYS:
                self._parts.peer_line.feed(payload)
            elif tag == Tag.RESIZE and len(payload) == WINSIZE.size:
                self._output.resize(usable(WINSIZE.unpack(payload)))
            elif tag == Tag.SIGNAL and len(payload) == 1:
                self._agent.signal(payload[0])
            elif tag == Tag.RESUME:
                viewer.suspended = False
                self._output.resume()
                self._agent.signal(signal.SIGCONT)
            elif tag == Tag.HANGUP:
                viewer.parted = True
            elif tag in (Tag.RESIZE, Tag.SIGNAL, Tag.BROKEN):
                self._part_with_viewer(note="detached: a frame was malformed or oversized")
        except Exception as error:
            self._parts.faults.report("the terminal", error)

    def _detach(self, switch_to: str | None) -> None:
        name = self._scheduler.peer.name
        self._part_with_viewer(
            self._farewell, switch=switch_to, note=f"detached from {name}; `rsup attach {name}` returns"
        )

    def _part_with_viewer(self, farewell: Farewell | None = None, **words: object) -> None:
        self._ends_with_terminal = False
        if viewer := self._output.viewer:
            on_main_screen = not self._output.emulator.modes.alternate_screen
            self._output.leave_clean()
            viewer.show((TO_LAST_ROW + b"\r\n") * (on_main_screen and not viewer.suspended))
            viewer.show(self._shells_title())
            (farewell.say if farewell else viewer.goodbye)(**words)
        self._vacate()

    def _shells_title(self) -> bytes:
        """A terminal with no stack of titles at least loses the agent's."""
        return NO_TITLE * bool(self._output.emulator.title) + POP_TITLE * self._title_pushed

    def _vacate(self) -> None:
        self._output.viewer = None
        self._parts.peer_line.reset()
        self._parts.monitor.read.fire()
