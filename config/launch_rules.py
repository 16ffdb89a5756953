"""The part of a profile that says how to start an agent and where it keeps its conversation."""

from typing import NamedTuple


class Launch(NamedTuple):
    pass


class Transcript(NamedTuple):
    pass
