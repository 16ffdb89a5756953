"""Requests and answers as one JSON object a line, on a socket or a pair of pipes, with every wait bounded."""

import json
import os
import select
import time
from typing import Any

from rsup.supervisor.errors import RsupError, TooSlow, Unreachable, UsageError

VERSION = 1
Json = dict[str, Any]


def encode(value: Json) -> bytes:
    return json.dumps(value).encode() + b"\n"


def decode_request(line: bytes) -> Json:
    if not line.strip():
        raise UsageError("empty request")
    try:
        request = json.loads(line, parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"malformed request: {error}") from None
    if not isinstance(request, dict) or not isinstance(request.get("op"), str):
        raise UsageError('malformed request: it must be a JSON object with an "op"')
    if request.pop("version", None) != VERSION:
        raise UsageError(f'this supervisor speaks version {VERSION}: the request needs "version": {VERSION}')
    return request


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def too_slow(seconds: float) -> UsageError:
    return UsageError(f"slow request: it must arrive, with its line break, within {seconds:.0f} s")


def refusal(error: RsupError) -> Json:
    return {"ok": False, "error": str(error), "exit_code": error.exit_code}


def accepted(answer: Json) -> Json:
    """The answer, unless it is a refusal, which is raised."""
    if not answer["ok"]:
        raise (UsageError if answer["exit_code"] == UsageError.exit_code else RsupError)(answer["error"])
    return answer


def deadline_in(seconds: float | None) -> float | None:
    return None if seconds is None else time.monotonic() + seconds


def write(fd: int, data: bytes, deadline: float | None) -> None:
    """Write all of `data` to a non-blocking descriptor."""
    rest = memoryview(data)
    while rest:
        if not select.select([], [fd], [], _left(deadline))[1]:
            raise TooSlow("did not answer in time")
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            continue
        except OSError:
            raise Unreachable("hung up") from None


class Buffer:
    """Cuts lines from the bytes that are added to `rest`."""

    def __init__(self, limit: int | None = None) -> None:
        self.rest = bytearray()
        self._limit, self._searched = limit, 0

    def take(self) -> bytes | None:
        """The next line, once it is whole."""
        end = self.rest.find(b"\n", self._searched)
        if self._limit and (len(self.rest) if end < 0 else end) > self._limit:
            raise UsageError(f"oversized request: the limit is {self._limit} bytes")
        if end < 0:
            self._searched = len(self.rest)
            return None
        line, self._searched = bytes(self.rest[:end]), 0
        del self.rest[: end + 1]
        return line


class Reader(Buffer):
    """Lines from a non-blocking descriptor. `rest` is what has been read past the last line."""

    def __init__(self, fd: int, limit: int | None = None, at_once: int = 1 << 16) -> None:
        super().__init__(limit)
        self._fd, self._at_once = fd, at_once

    def line(self, deadline: float | None) -> bytes:
        while (line := self.take()) is None:
            self.rest += self._read(deadline)
        return line

    def answer(self, deadline: float | None) -> Json:
        return accepted(json.loads(self.line(deadline)))

    def _read(self, deadline: float | None) -> bytes:
        if not select.select([self._fd], [], [], _left(deadline))[0]:
            raise TooSlow("did not answer in time")
        try:
            data = os.read(self._fd, self._at_once)
        except BlockingIOError:
            return b""
        except OSError:
            data = b""
        if not data:
            raise Unreachable("hung up")
        return data


def greeting(fd: int, deadline: float | None) -> Json:
    """An answer that frames may follow. None of them is read."""
    return Reader(fd, at_once=1).answer(deadline)


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0)
