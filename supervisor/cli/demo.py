"""`rsup demo`."""

import click

from rsup.supervisor.cli.common import require_right
from rsup.supervisor.demo import show


@click.command()
def demo() -> None:
    """Watch two stand-in agents talk through real supervisors. It needs no agent, and leaves nothing behind.

    \b
    Example:
      rsup demo
    """
    require_right("demo")
    show.play()
