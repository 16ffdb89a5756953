"""Cursor moves, tab stops and margins, where pyte's differ from a terminal's or are slow. No cell changes here."""

import pyte
from pyte.modes import DECOM
from pyte.screens import Margins


class Motion(pyte.Screen):
    def cursor_position(self, line: int | None = None, column: int | None = None) -> None:
        cursor = self.cursor
        cursor.y = (line if line < self.lines else self.lines) - 1 if line else 0
        cursor.x = (column if column < self.columns else self.columns) - 1 if column else 0
        if self.margins and DECOM in self.mode:
            cursor.y = min(cursor.y + self.margins.top, self.margins.bottom)

    def cursor_to_line(self, line: int | None = None) -> None:
        x = self.cursor.x
        self.cursor_position(line)
        self.cursor.x = x

    def cursor_to_column(self, column: int | None = None) -> None:
        x = (column or 1) - 1
        self.cursor.x = x if x < self.columns else self.columns - 1

    def cursor_forward(self, count: int | None = None) -> None:
        x = self.cursor.x + (count or 1)
        self.cursor.x = x if x < self.columns else self.columns - 1

    def cursor_up(self, count: int | None = None) -> None:
        cursor, margins = self.cursor, self.margins
        limit = margins.top if margins and cursor.y >= margins.top else 0
        cursor.y = max(cursor.y - (count or 1), limit)
        self.ensure_hbounds()

    def cursor_down(self, count: int | None = None) -> None:
        cursor, margins = self.cursor, self.margins
        limit = margins.bottom if margins and cursor.y <= margins.bottom else self.lines - 1
        y = cursor.y + (count or 1)
        cursor.y = y if y < limit else limit
        if cursor.x == self.columns:
            cursor.x -= 1

    def tab(self) -> None:
        x, last = self.cursor.x, self.columns - 1
        if x < last:
            self.cursor.x = min((stop for stop in self.tabstops if x < stop < last), default=last)

    def set_tab_stop(self) -> None:
        self.tabstops.add(min(self.cursor.x, self.columns - 1))

    def tab_forward(self, count: int = 1) -> None:
        for _ in range(min(count or 1, self.columns)):
            self.tab()

    def tab_back(self, count: int = 1) -> None:
        stops = [0, *sorted(stop for stop in self.tabstops if stop < min(self.cursor.x, self.columns - 1))]
        self.cursor.x = stops[max(0, len(stops) - (count or 1))]

    def region(self) -> tuple[int, int]:
        return self.margins or (0, self.lines - 1)

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        margins = Margins((top or 1) - 1, min(bottom or self.lines, self.lines) - 1)
        if margins.top < margins.bottom:
            self.margins = None if margins == (0, self.lines - 1) else margins
            self.cursor_position()
