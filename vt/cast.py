"""Recordings in the asciicast format: version 2 is written, versions 2 and 3 are read.

A recording holds whatever the screen showed, so only its owner may read it.
"""

import codecs
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rsup.vt.size import MAX_SIDE


class CastError(Exception):
    """A recording cannot be read. The message names the file, and the line if there is one."""


class Event(NamedTuple):
    time: float  # seconds from the start
    code: str  # "o" output, "i" keys, "r" resize, "m" marker
    data: str

    @property
    def size(self) -> tuple[int, int]:
        """The rows and columns of a resize."""
        columns, rows = self.data.split("x")
        return int(rows), int(columns)


class Recorder:
    """Writes each event at once, so a crash loses none."""

    def __init__(self, path: str | Path, rows: int, columns: int) -> None:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        if os.path.isfile(path):  # An older file keeps its mode otherwise; a device must keep it.
            os.fchmod(descriptor, 0o600)
        self._file = os.fdopen(descriptor, "w", encoding="utf-8", buffering=1)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._start = time.monotonic()
        self._write({"version": 2, "width": columns, "height": rows, "timestamp": int(time.time())})

    def output(self, chunk: bytes) -> None:
        if text := self._decoder.decode(chunk):
            self._event("o", text)

    def resize(self, rows: int, columns: int) -> None:
        self._event("r", f"{columns}x{rows}")

    def close(self) -> None:
        self._file.close()

    def _event(self, code: str, data: str) -> None:
        self._write([round(time.monotonic() - self._start, 6), code, data])

    def _write(self, value: object) -> None:
        self._file.write(json.dumps(value, ensure_ascii=False) + "\n")


def read(path: str | Path) -> tuple[int, int, Iterator[Event]]:
    """The rows, columns and events of a recording. A bad event raises `CastError` when it is reached."""
    values = _values(path)
    place, header = next(values, (f"{path}, line 1", None))
    match header:
        case {"version": 2, "height": int(rows), "width": int(columns)}:
            relative = False
        case {"version": 3, "term": {"rows": int(rows), "cols": int(columns)}}:
            relative = True
        case _:
            raise CastError(f"{place}: expected the header of an asciicast, version 2 or 3, with the terminal's size")
    _check_size(place, rows, columns)
    return rows, columns, _events(values, relative)


def _values(path: str | Path) -> Iterator[tuple[str, Any]]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                if line.strip() and not line.startswith("#"):
                    place = f"{path}, line {number}"
                    yield place, _json(place, line)
    except OSError as error:
        raise CastError(f"{path}: {error.strerror}") from error


def _json(place: str, line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise CastError(f"{place}: not JSON ({getattr(error, 'msg', error)})") from error


def _events(values: Iterable[tuple[str, Any]], relative: bool) -> Iterator[Event]:
    now = 0.0
    for place, value in values:
        match value:
            case [int(stamp) | float(stamp), str(code), str(data)]:
                now = now + stamp if relative else stamp
                # JSON can spell half a surrogate pair, which no caller could encode.
                event = Event(now, code, data.encode(errors="replace").decode())
            case _:
                raise CastError(f"{place}: expected an event, [time, code, text]")
        if code == "r":
            if not re.fullmatch(r"[0-9]{1,9}x[0-9]{1,9}", data):
                raise CastError(f"{place}: expected a size such as 80x24")
            _check_size(place, *event.size)
        yield event


def _check_size(place: str, rows: int, columns: int) -> None:
    if not (0 < rows <= MAX_SIDE and 0 < columns <= MAX_SIDE):
        raise CastError(f"{place}: the size is {columns}x{rows}, but each side must be from 1 to {MAX_SIDE}")
