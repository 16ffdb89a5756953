"""`rsup top`."""

import os
import subprocess
import sys

import click

from rsup.config import settings
from rsup.config.paths import Roster
from rsup.supervisor.cli.common import caller, require_right
from rsup.supervisor.errors import RsupError


@click.command()
def top() -> None:
    """Watch the whole team: who needs you, the selected screen, and the messages as they go.

    From it you can attach, send, answer a dialog, and steer or cancel a message. The last line lists the keys.

    \b
    Example:
      rsup top
    """
    require_right("top")
    user = caller()
    if not all(map(os.isatty, (0, 1, 2))):
        raise RsupError("`rsup top` needs a terminal; `rsup peers` and `rsup events --follow` print the same facts")
    from rsup.supervisor.top.app import Top

    notifications = settings.load().run.notifications
    app = Top(user, notifications)
    while name := app.run():  # it ends to attach, so that nothing of it reads or writes the terminal meanwhile
        app = Top(user, notifications, selected=name, note=_attach(user.roster, name))
    sys.exit(app.return_code)


def _attach(roster: Roster, name: str) -> str:
    """Returns its last words. It has a process of its own because it ends as the agent does, even by a signal."""
    argv = [sys.executable, "-P", "-m", "rsup.supervisor.cli", "--db", str(roster.store), "attach", name]
    return subprocess.run(argv, stderr=subprocess.PIPE, text=True, errors="replace").stderr.strip()
