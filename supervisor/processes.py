"""Finding and ending what an agent started, for `rsup stop`."""

import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from rsup.supervisor import system


def started_by(
    doors: Collection[Path], supervisors: Iterable[int], spare: Collection[int | None]
) -> set[psutil.Process]:
    """What is below these supervisors, and what has detached itself but still carries one of their agents' doors."""
    marks = {str(door) for door in doors}
    pids = {pid for pid in psutil.pids() if system.environment(pid).get("RSUP_DOOR") in marks}
    pids |= {process.pid for supervisor in supervisors for process in system.descendants(supervisor)}
    found = set()
    for pid in pids - {os.getpid(), *spare}:
        with suppress(psutil.Error):
            found.add(psutil.Process(pid))  # psutil will not signal a later process that has the same id
    return found


def kill(pid: int) -> None:
    with suppress(psutil.Error):
        psutil.Process(pid).kill()


def wait_for(pids: Collection[int], patience: float) -> None:
    """Until all have ended. They are not our children, so there is nothing to block on."""
    deadline = time.monotonic() + patience
    while any(map(system.process, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)


def end(processes: Collection[psutil.Process], grace: float) -> None:
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                send(process)
        wait_for([process.pid for process in processes], grace)
