"""One row of cells, kept as two lists so that a run of text is written with two slice assignments.

A wide character's second cell holds "". No edit leaves half of one behind.
"""

from itertools import groupby

from rsup.vt.style import PLAIN, Style, sgr
from rsup.vt.view import Run


class Row:
    __slots__ = ("cells", "styles")

    def __init__(self, columns: int, style: Style = PLAIN) -> None:
        # One spare blank at the end lets a writer look at the cell after its last without checking the width.
        self.cells = [" "] * (columns + 1)
        self.styles = [style] * columns

    def text(self) -> str:
        return "".join(self.cells).rstrip(" ")

    def styled(self) -> str:
        """The text with its SGR. The pen is plain before and after."""
        if self.styles.count(PLAIN) == len(self.styles):
            return self.text()
        text = ""
        current = reset = sgr(PLAIN)
        for run in self.runs():
            wanted = sgr(run.style)
            text += run.text if wanted == current else wanted + run.text
            current = wanted
        return text if current == reset else text + reset

    def used(self) -> int:
        """The number of columns before the unstyled trailing blanks."""
        end = len(self.styles)
        while end and self.cells[end - 1] == " " and self.styles[end - 1] == PLAIN:
            end -= 1
        return end

    def runs(self) -> list[Run]:
        runs, start = [], 0
        for style, group in groupby(self.styles[: self.used()]):
            end = start + len(list(group))
            runs.append(Run(start, "".join(self.cells[start:end]), style))
            start = end
        return runs

    def start_of(self, column: int) -> int:
        """The first column of the character that covers `column`."""
        return column if self.cells[column] else column - 1

    def split(self, column: int) -> None:
        """Blank a wide character that lies across the left edge of `column`."""
        if not self.cells[column]:
            self.cells[column - 1] = self.cells[column] = " "
            self.styles[column - 1] = self.styles[column] = PLAIN

    def erase(self, start: int, end: int, style: Style) -> None:
        cells = self.cells
        if not (cells[start] and cells[end]):
            self.split(start)
            self.split(end)
        cells[start:end] = [" "] * (end - start)
        self.styles[start:end] = [style] * (end - start)

    def insert(self, column: int, count: int, style: Style) -> None:
        """Push cells to the right and off the edge. `count` must fit in the rest of the row."""
        self.split(column)
        self._remove(len(self.styles) - count, count)
        self._add(column, count, style)

    def delete(self, column: int, count: int, style: Style) -> None:
        """Pull cells to the left. `count` must fit in the rest of the row."""
        self._remove(column, count)
        self._add(len(self.styles), count, style)

    def resize(self, columns: int) -> None:
        width = len(self.styles)
        if columns < width:
            self._remove(columns, width - columns)
        else:
            self._add(width, columns - width, PLAIN)

    def _remove(self, column: int, count: int) -> None:
        self.split(column)
        self.split(column + count)
        del self.cells[column : column + count], self.styles[column : column + count]

    def _add(self, column: int, count: int, style: Style) -> None:
        self.cells[column:column] = [" "] * count
        self.styles[column:column] = [style] * count
