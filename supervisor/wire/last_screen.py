"""An exited agent's last screen, which its supervisor leaves in the peer's folder."""

import json
from contextlib import suppress
from typing import NamedTuple

from rsup.config.paths import PeerFiles

FILE = "last-screen"
MOST_LINES = 200  # an agent that refuses a flag says so first, and may then print all of its help


class LastScreen(NamedTuple):
    status: int  # minus a signal's number if that ended the agent
    plain: str
    styled: str
    words: str  # the plain screen, below the lines that have scrolled off it


def save(files: PeerFiles, screen: LastScreen) -> None:
    with suppress(OSError):  # the disk may be full
        (files.folder / FILE).write_text(json.dumps(screen._asdict()))


def load(files: PeerFiles) -> LastScreen | None:
    """None if its supervisor was killed."""
    with suppress(OSError, ValueError, TypeError):
        return LastScreen(**json.loads((files.folder / FILE).read_text()))
    return None


def forget(files: PeerFiles) -> None:
    (files.folder / FILE).unlink(missing_ok=True)
