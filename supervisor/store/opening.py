"""Opens a store's two files, its lock and its database, and tells when others have taken their place."""

import json
import os
import sqlite3
from pathlib import Path
from typing import NamedTuple

from rsup.config.paths import Roster, make_private
from rsup.supervisor.store import locks

sqlite3.register_adapter(tuple, json.dumps)
sqlite3.register_adapter(dict, json.dumps)
# Paths, arguments and transcripts can hold lone surrogates, which SQLite refuses.
sqlite3.register_adapter(str, lambda text: text.encode(errors="replace").decode())
sqlite3.register_converter("JSON", json.loads)
sqlite3.register_converter("BOOLEAN", lambda stored: stored == b"1")


class Opened(NamedTuple):
    lock: int
    db: sqlite3.Connection
    inodes: tuple[int, int] | None


def lock_file(roster: Roster) -> Path:
    return roster.folder / "lock"


def open_files(roster: Roster) -> Opened:
    make_private(roster.folder)
    lock = locks.open_lock(lock_file(roster))
    if not roster.store.exists():
        _create(roster, lock)
    before = inodes(roster)
    db = sqlite3.connect(
        roster.store, timeout=0, detect_types=sqlite3.PARSE_DECLTYPES, isolation_level=None, check_same_thread=False
    )
    db.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync does not reach the disk
    return Opened(lock, db, before)


def inodes(roster: Roster) -> tuple[int, int] | None:
    """They change when a file is deleted or replaced: no new file gets the inode of one that is still open."""
    try:
        return os.stat(lock_file(roster)).st_ino, os.stat(roster.store).st_ino
    except FileNotFoundError:
        return None


def remove_log(store: Path) -> None:
    """Supervisors may still be using that of a store that is gone, and it must not pass for the next one's."""
    for ending in ("-wal", "-shm"):
        Path(f"{store}{ending}").unlink(missing_ok=True)


def _create(roster: Roster, lock: int) -> None:
    if locks.wait_for_lock(lock) and not roster.store.exists():
        remove_log(roster.store)
    roster.store.touch(0o600)
    locks.unlock(lock)
