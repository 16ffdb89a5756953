"""`rsup demo`."""

import click

from rsup.supervisor.cli.common import user_only
from rsup.supervisor.demo import show


@click.command()
def demo() -> None:
    """Watch two stand-in agents talk through real supervisors. It needs no agent, and leaves nothing behind.

    \b
    Example:
      rsup demo
    """
    user_only("the demo")
    show.play()
