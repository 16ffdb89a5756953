"""Replays a recording through the state reader, and compares the reading at each marker with the marker."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rsup.config.profile import Profile
from rsup.config.states import State
from rsup.supervisor.state.read import Reading, read_state
from rsup.vt import cast
from rsup.vt.emulator import Emulator


class Check(NamedTuple):
    time: float
    expected: str
    reading: Reading

    @property
    def found(self) -> str:
        return self.reading.state + "+draft" * self.reading.draft


def replay(path: Path, profile: Profile) -> Iterator[Check]:
    rows, columns, events = cast.read(path)
    emulator, reading = Emulator(rows, columns), None
    for event in events:
        if event.code == "o":
            emulator.scan(event.data.encode())
        elif event.code == "r":
            emulator.resize(*event.size)
        if event.code == "m" or (event.code == "o" and emulator.at_boundary):
            emulator.catch_up()
            reading = read_state(emulator.view(), profile, reading)
            if event.code == "m":
                if event.data.removesuffix("+draft") not in list(State):
                    states = ", ".join(State)
                    raise cast.CastError(f"{path}: the marker {event.data!r} names no state; there are: {states}")
                yield Check(event.time, event.data, reading)
