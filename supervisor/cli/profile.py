"""`rsup profile test`: checks a profile against recordings."""

import sys
from pathlib import Path

import click

from rsup.config.profile import load
from rsup.supervisor.cli.common import say
from rsup.supervisor.errors import RsupError
from rsup.supervisor.state.replay import replay
from rsup.vt.cast import CastError


@click.group(epilog="Example: rsup profile test claude session.cast")
def profile() -> None:
    """Check how rsup reads an agent's screen."""


@profile.command(epilog="Example: rsup profile test claude session.cast")
@click.argument("kind")
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path))
def test(kind: str, files: tuple[Path, ...]) -> None:
    """Replay recordings whose markers name the true state, and print each mismatch."""
    chosen, total, wrong = load(kind), 0, 0
    for file in files:
        try:
            checks = list(replay(file, chosen))
        except CastError as error:
            raise RsupError(str(error)) from None
        if not checks:
            raise RsupError(f"{file} has no markers, so there is nothing to check")
        total += len(checks)
        for check in checks:
            if check.found != check.expected:
                wrong += 1
                why = "; ".join(check.reading.evidence)
                say(f"{file} at {check.time:.1f} s: expected {check.expected}, read {check.found} ({why})")
    say(f"{total - wrong} of {total} markers right")
    sys.exit(bool(wrong))
