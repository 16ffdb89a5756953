"""`python -m`, by which rsup starts a command of its own without looking for it on the PATH."""

from rsup.supervisor.cli.main import main

main()
