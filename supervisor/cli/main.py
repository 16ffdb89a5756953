"""The program's entry. A short command is nearly all imports, so the collector rests until `root` has loaded it."""

import gc
import sys


def main() -> None:
    gc.disable()
    from rsup.supervisor.cli import root

    root.run(sys.argv[1:])
