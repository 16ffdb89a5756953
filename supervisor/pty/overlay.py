"""What rsup adds to the agent's output: its own line, and notifications.

They go out only between the agent's sequences, and the line is taken off again before any more of the agent's output.
"""

from collections.abc import Mapping

from rsup.supervisor.keyboard.view import Line
from rsup.supervisor.runtime.faults import Faults
from rsup.vt import draw, notify
from rsup.vt.emulator import Emulator

MOST_NOTICES = 5
CATCH_UP_TIME = 0.005


class Overlay:
    def __init__(self, emulator: Emulator, faults: Faults, notifications: str) -> None:
        self.line: Line | None = None
        self._emulator, self._faults, self._method = emulator, faults, notifications
        self._restore = b""  # what takes the line off the terminal
        self._notices: list[str] = []

    def add_notice(self, text: str) -> None:
        self._notices = [*self._notices, text][-MOST_NOTICES:]

    def take_off(self) -> bytes:
        restore, self._restore = self._restore, b""
        return restore

    def put_on(self, terminal_variables: Mapping[str, str]) -> bytes:
        if not ((self.line or self._notices) and self._emulator.at_boundary):
            return b""
        added = b""
        with self._faults.contained("drawing the peer line"):
            while self._notices:
                added += notify.notification(f"rsup: {self._notices.pop(0)}", self._method, terminal_variables)
            if self.line and self._emulator.catch_up(CATCH_UP_TIME):
                self._restore = draw.restore(self._emulator)
                added += draw.overlay(self._emulator, self.line.spans, self.line.cursor)
        return added

    def follow_resize(self) -> None:
        if self._restore:
            self._emulator.catch_up()
            self._restore = draw.restore(self._emulator)
