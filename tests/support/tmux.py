"""tmux on a socket of its own, as the judge of rsup's screen model."""

import os
import subprocess
import tempfile
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rsup.vt import cast
from rsup.vt.emulator import Emulator
from rsup.vt.style import PLAIN
from rsup.vt.view import Run

PATIENCE = 30  # seconds


class Picture(NamedTuple):
    rows: list[list[Run]]
    cursor: tuple[int, int]  # a cursor that is waiting to wrap is one past the last column
    cursor_visible: bool
    alternate_screen: bool


class Tmux:
    """One pane, written to as its program would."""

    def __init__(self, socket: Path, rows: int, columns: int) -> None:
        self._socket = socket
        self._writes = 0
        self.run("new-session", "-d", "-x", str(columns), "-y", str(rows), "cat >/dev/null")
        self.run("set", "-g", "status", "off")
        self.resize(rows, columns)

    def run(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-S", str(self._socket), "-f", os.devnull, *arguments]
        env = {"PATH": os.environ["PATH"], "SHELL": "/bin/sh", "LANG": "C.UTF-8"}
        return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, timeout=PATIENCE).stdout.decode()

    def show(self, template: str) -> str:
        return self.run("display-message", "-p", template).removesuffix("\n")

    def resize(self, rows: int, columns: int) -> None:
        self.run("resize-window", "-x", str(columns), "-y", str(rows))
        self._size = rows, columns

    def write(self, data: bytes) -> None:
        """Return once tmux has read `data`, which a new path (OSC 7) sent after it proves."""
        self._writes += 1
        with open(os.open(self.show("#{pane_tty}"), os.O_WRONLY | os.O_NOCTTY), "wb") as pane:
            tty.setraw(pane.fileno(), when=termios.TCSANOW)
            pane.write(data + b"\x1b]7;%d\x07" % self._writes)
        deadline = time.monotonic() + PATIENCE
        while self.show("#{pane_path}") != str(self._writes):
            if time.monotonic() > deadline:
                raise TimeoutError("tmux did not read its pane's output")

    def picture(self) -> Picture:
        y, x, visible, alternate = map(int, self.show("#{cursor_y} #{cursor_x} #{cursor_flag} #{alternate_on}").split())
        # tmux prints its cells as plain lines with SGR, and marks line drawing with SO and SI.
        lines = self.run("capture-pane", "-p", "-e", "-N").removesuffix("\n").split("\n")
        reader = Emulator(*self._size)
        reader.scan(("\x1b)0" + "".join(f"\x1b[{row}H{line}" for row, line in enumerate(lines, 1))).encode())
        return Picture(picture(reader).rows, (y, x), bool(visible), bool(alternate))


@contextmanager
def tmux(rows: int, columns: int) -> Iterator[Tmux]:
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # macOS's own is too long for a socket's path.
        terminal = Tmux(Path(folder, "socket"), rows, columns)
        try:
            yield terminal
        finally:
            terminal.run("kill-server")


def picture(emulator: Emulator) -> Picture:
    emulator.catch_up()
    screen, modes = emulator.screen, emulator.modes
    rows = [_comparable(row.runs()) for row in screen.grid]
    return Picture(rows, (screen.cursor.y, screen.cursor.x), modes.cursor_visible, modes.alternate_screen)


def _comparable(runs: list[Run]) -> list[Run]:
    """Leave out what tmux 3.3 does not print: links, and the background of blanks at the end of a row."""
    merged: list[Run] = []
    for run in runs:
        style = run.style._replace(link=None)
        if merged and merged[-1].style == style:
            merged[-1] = merged[-1]._replace(text=merged[-1].text + run.text)
        else:
            merged.append(run._replace(style=style))
    while merged and merged[-1].style._replace(bg=None) == PLAIN:
        last = merged.pop()
        if text := last.text.rstrip(" "):
            return [*merged, last._replace(text=text)]
    return merged


def differences(ours: Picture, theirs: Picture) -> list[str]:
    names = [*(f"row {y}" for y in range(len(ours.rows))), *Picture._fields[1:]]
    pairs = zip(names, [*ours.rows, *ours[1:]], [*theirs.rows, *theirs[1:]], strict=True)
    return [f"{name}\n  rsup: {mine}\n  tmux: {other}" for name, mine, other in pairs if mine != other]


def compare(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each moment's name, and the differences then."""
    rows, columns, events = cast.read(path)
    emulator = Emulator(rows, columns)
    unsent = b""
    with tmux(rows, columns) as terminal:
        for event in [*events, cast.Event(0, "m", "the end")]:
            if event.code == "o":
                unsent += event.data.encode()
                emulator.scan(event.data.encode())
                emulator.catch_up()
            elif event.code in ("m", "r"):
                whole = len(unsent) - len(emulator.unfinished)
                terminal.write(unsent[:whole])
                unsent = unsent[whole:]
            if event.code == "r":
                terminal.resize(*event.size)
                emulator.resize(*event.size)
            elif event.code == "m":
                yield f"{event.data} at {event.time:.1f} s", differences(picture(emulator), terminal.picture())
