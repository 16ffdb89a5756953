"""What an attached client and its supervisor send each other: a tag, a length, and that many bytes."""

import struct
from enum import IntEnum

HEADER = struct.Struct("!BI")
LONGEST = 1 << 24


class Tag(IntEnum):
    # From the client.
    KEYS = 1
    RESIZE = 2  # a struct winsize
    SIGNAL = 3  # one byte: its number
    RESUME = 4  # `fg`, after SUSPEND
    HANGUP = 5  # the terminal closed
    # From the supervisor.
    OUTPUT = 16
    UNDO = 17  # what would now put the terminal back as a shell expects it
    SUSPEND = 18
    GOODBYE = 19  # JSON: the agent's `status`, a `note` for the user, or the peer to `switch` to


def pack(tag: Tag, data: bytes = b"") -> bytes:
    return HEADER.pack(tag, len(data)) + data


class Decoder:
    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        """The frames that `data` completes. A tag from a later version comes through, to be ignored."""
        data, start, frames = self._rest + data, 0, []
        while len(data) - start >= HEADER.size:
            tag, length = HEADER.unpack_from(data, start)
            if length > LONGEST:
                raise ConnectionError("oversized frame")
            end = start + HEADER.size + length
            if end > len(data):
                break
            frames.append((tag, data[start + HEADER.size : end]))
            start = end
        self._rest = data[start:]
        return frames
