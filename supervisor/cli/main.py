"""The program's entry. A short command is nearly all imports, so the collector rests until `root` has loaded it."""

import gc
import io
import sys


def main() -> None:
    gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):  # messages come in any script, whatever the locale can show
        sys.stdout.reconfigure(errors="replace")
    from rsup.supervisor.cli import root

    root.run(sys.argv[1:])
