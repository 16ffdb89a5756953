"""A terminal's size: rows, columns, and both in pixels."""

import fcntl
import struct
import termios

from rsup.vt.size import usable_size

WINSIZE = struct.Struct("HHHH")
DETACHED_SIZE = (40, 120, 0, 0)

Size = tuple[int, ...]


def get_size(fd: int) -> Size:
    return usable(WINSIZE.unpack(fcntl.ioctl(fd, termios.TIOCGWINSZ, bytes(WINSIZE.size))))


def usable(given: Size) -> Size:
    return (*usable_size(given[0], given[1]), *given[2:])


def set_size(fd: int, new: Size) -> None:
    fcntl.ioctl(fd, termios.TIOCSWINSZ, WINSIZE.pack(*new))
