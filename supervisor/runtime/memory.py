"""Gives freed memory back to the system. glibc would keep the megabytes that the copies of a flood's backlog took."""

import ctypes

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # no other C library has it


def give_back() -> None:
    if _trim:
        _trim(0)
