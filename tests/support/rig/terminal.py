"""A stand-in for the user's terminal: runs a command, types into it, reads its screen, records it."""

import codecs
import contextlib
import json
import os
import re
import select
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import ptyprocess
import pyte

# What stock pyte misreads or raises on: private CSI sequences other than modes, those with an intermediate byte
# or a colon, DCS and APC strings, and OSC strings other than titles.
UNKNOWN_TO_PYTE = re.compile(
    r"(\x1b\[(?:[<>=][0-?]*[ -/]*[@-~]|\?[0-9;]*[@-gi-km-~]|[0-?]*[ -/]+[@-~]|[0-9;]*:[0-9:;]*m)"
    r"|\x1b[P_].*?\x1b\\|\x1b\](?![012];)[^\x07\x1b]*(?:\x07|\x1b\\))",
    re.S,
)
UNFINISHED = re.compile(r"\x1b(\[[0-?]*[ -/]*|[P_][^\x1b]*\x1b?|\][^\x07\x1b]*\x1b?)?\Z")
LINE_BREAK = re.compile(r"^ [> ] \S.*\n\n▀{8}", re.M)  # an empty last row in Gemini's composer
# What a recent terminal answers: it takes status reports (OSC 7501) and speaks the kitty keyboard protocol.
MODERN_REPLIES = {
    "\x1b]7501;?\x1b\\": "\x1b]7501;?\x1b\\",
    "\x1b]7501;?\x07": "\x1b]7501;?\x1b\\",
    "\x1b[?u": "\x1b[?0u",
}
COLOURS = {"dark": ("dddd/dddd/dddd", "1e1e/1e1e/2e2e"), "light": ("2222/2222/2222", "ffff/ffff/ffff")}


def colour_replies(scheme: str) -> dict[str, str]:
    """Agents shade their composer if the terminal tells them its colours."""
    colours = zip((10, 11), COLOURS[scheme], strict=True)
    ends = ("\x07", "\x1b\\")
    return {f"\x1b]{code};?{end}": f"\x1b]{code};rgb:{colour}\x1b\\" for code, colour in colours for end in ends}


class Screen(pyte.Screen):
    def draw(self, data: str) -> None:
        for character in data:  # pyte drops the rest of a run after a character with no width
            super().draw(character)


class Terminal:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        rows: int = 30,
        cols: int = 100,
        modern: bool = False,
    ) -> None:
        self.replies = MODERN_REPLIES if modern else {}
        self.child = ptyprocess.PtyProcess.spawn(list(argv), cwd=str(cwd), env=dict(env), dimensions=(rows, cols))
        self.screen = Screen(cols, rows)
        self.screen.write_process_input = self._answer
        self.size = (cols, rows)
        self.started = time.time()
        self.mends_enter = False
        self.events: list[tuple[float, str, str]] = []
        self.raw = bytearray()  # every byte that the command wrote
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def drained(self) -> bool:
        """Whether the command's last output has been read."""
        return not self._reader.is_alive()

    def type(self, text: str, gap: float = 0.0) -> None:
        """Write `text` at once, or a key every `gap` seconds."""
        for piece in text if gap else [text]:
            self._note("i", piece)
            self._write(piece)
            time.sleep(gap)

    def submit(self) -> None:
        """Press Enter after a paste. If an overloaded Gemini takes it for a line break, `wait` presses it again."""
        time.sleep(0.15)  # sooner than this, it always does
        self.type("\r")
        self.mends_enter = True

    def resize(self, rows: int, cols: int) -> None:
        with self._lock:
            self.screen.resize(rows, cols)
        self._note("r", f"{cols}x{rows}")
        self.child.setwinsize(rows, cols)

    def mark(self, label: str) -> None:
        """Note the true state at this point of the recording."""
        self._note("m", label)

    def text(self) -> str:
        with self._lock:
            rows = [self.screen.buffer[y] for y in range(self.screen.lines)]
            return "\n".join("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows)

    def wait(self, until: str | Callable[[], object], timeout: float = 30.0) -> None:
        """Block until a pattern is on the screen, or a condition holds."""
        holds = until if callable(until) else lambda: re.search(until, self.text(), re.M)
        deadline = time.time() + timeout
        while not holds():
            if self.mends_enter and LINE_BREAK.search(self.text()):
                self.mends_enter = False
                self.type("\x7f")
                self.wait(lambda: not LINE_BREAK.search(self.text()), timeout)
                self.submit()
            if time.time() > deadline:
                raise TimeoutError(f"{until!r} did not happen; the screen:\n{self.text()}")
            time.sleep(0.02)

    def save(self, path: Path) -> None:
        """Write the recording as asciicast v2."""
        header = {"version": 2, "width": self.size[0], "height": self.size[1]}
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in [header, *self.events]))

    def hang_up(self) -> None:
        """Close the terminal, as closing its window does."""
        self._closing.set()
        self._reader.join(5)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), self.child.fd)

    def close(self) -> None:
        self.child.terminate(force=True)
        self._closing.set()
        self._reader.join(5)
        self.child.delayafterclose = 0
        self.child.close()

    def _write(self, text: str) -> None:
        data = text.encode()
        while data:
            data = data[os.write(self.child.fd, data) :]

    def _answer(self, text: str) -> None:
        with contextlib.suppress(OSError):  # the command asked, and left
            self._write(text)

    def _note(self, code: str, data: str) -> None:
        self.events.append((round(time.time() - self.started, 4), code, data))

    def _chunks(self) -> Iterator[bytes]:
        with contextlib.suppress(OSError):  # how Linux reports the end of a PTY
            while not self._closing.is_set():
                if select.select([self.child.fd], [], [], 0.1)[0]:
                    if not (chunk := os.read(self.child.fd, 65536)):
                        return
                    yield chunk

    def _read(self) -> None:
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        stream, held = pyte.Stream(self.screen), ""
        for chunk in self._chunks():
            self.raw += chunk
            text = decode(chunk)
            self._note("o", text)
            text = held + text
            cut = found.start() if (found := UNFINISHED.search(text)) else len(text)
            text, held = text[:cut], text[cut:]
            with self._lock:
                for index, piece in enumerate(UNKNOWN_TO_PYTE.split(text)):
                    if index % 2 == 0:
                        stream.feed(piece)
                    elif piece in self.replies:
                        self._answer(self.replies[piece])
