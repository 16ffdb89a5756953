"""Scrolling and erasing the screen's rows.

As in xterm, a row goes into the history if it scrolls off the very top of the main screen, also within margins that
start there. A clear puts nothing into it.
"""

from functools import lru_cache
from typing import Any

from rsup.vt.history import History
from rsup.vt.motion import Motion
from rsup.vt.row import Row
from rsup.vt.style import PLAIN, Style


@lru_cache(maxsize=256)
def _blank(background: str | None) -> Style:
    """Erased cells take the pen's background and nothing else."""
    return Style(bg=background) if background else PLAIN


class Editing(Motion):
    grid: list[Row]
    main_grid: list[Row] | None  # put aside while the alternate screen is in use
    history: History
    pen: Style

    # Scrolling

    def index(self) -> None:
        top, bottom = self.region()
        if self.cursor.y == bottom:
            self._remember(1)
            del self.grid[top]
            self.grid.insert(bottom, Row(self.columns, _blank(self.pen.bg)))
        elif self.cursor.y < self.lines - 1:
            self.cursor.y += 1

    def next_line(self) -> None:
        self.cursor.x = 0
        self.index()

    def reverse_index(self) -> None:
        if self.cursor.y == self.region()[0]:
            self.scroll_down()
        elif self.cursor.y:
            self.cursor.y -= 1

    def scroll_up(self, count: int = 1) -> None:
        self._remember(count or 1)
        self._scroll(self.region()[0], count, up=True)

    def scroll_down(self, count: int = 1) -> None:
        self._scroll(self.region()[0], count, up=False)

    def insert_lines(self, count: int | None = None) -> None:
        self._scroll(self.cursor.y, count, up=False)

    def delete_lines(self, count: int | None = None) -> None:
        self._scroll(self.cursor.y, count, up=True)

    def _scroll(self, first: int, count: int | None, up: bool) -> None:
        top, bottom = self.region()
        if top <= first <= bottom:
            rows = self.grid[first : bottom + 1]
            fresh = self._blank_rows(min(count or 1, len(rows)), _blank(self.pen.bg))
            self.grid[first : bottom + 1] = rows[len(fresh) :] + fresh if up else fresh + rows[: -len(fresh)]

    def _remember(self, count: int) -> None:
        """Keep the rows that are about to scroll away."""
        top, bottom = self.region()
        if top == 0 and self.main_grid is None:
            for row in self.grid[: min(count, bottom + 1)]:
                self.history.add(row)

    def mark_gap(self) -> None:
        self.history.mark_gap()

    # Erasing

    def insert_characters(self, count: int | None = None) -> None:
        self.grid[self.cursor.y].insert(self.cursor.x, self._within_row(count), _blank(self.pen.bg))

    def delete_characters(self, count: int | None = None) -> None:
        self.grid[self.cursor.y].delete(self.cursor.x, self._within_row(count), _blank(self.pen.bg))

    def erase_characters(self, count: int | None = None) -> None:
        self.grid[self.cursor.y].erase(self.cursor.x, self.cursor.x + self._within_row(count), _blank(self.pen.bg))

    def _within_row(self, count: int | None) -> int:
        return min(count or 1, self.columns - self.cursor.x)

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        if how <= 2:
            start = self.cursor.x if how == 0 else 0
            end = min(self.cursor.x + 1, self.columns) if how == 1 else self.columns
            self.grid[self.cursor.y].erase(start, end, _blank(self.pen.bg))

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 3 and self.main_grid is None:
            self.history.clear()
        elif how <= 2:
            start = self.cursor.y + 1 if how == 0 else 0
            end = self.cursor.y if how == 1 else self.lines
            self.grid[start:end] = self._blank_rows(end - start, _blank(self.pen.bg))
            self.erase_in_line(how)

    def _blank_rows(self, count: int, style: Style) -> list[Row]:
        return [Row(self.columns, style) for _ in range(count)]
