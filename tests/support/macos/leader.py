"""Runs the real leader where `waitpid` is not woken by a child that continues, as in XNU's kern_sig.c."""

import os

os.WCONTINUED = 0
with open(os.environ.pop("REAL_LEADER")) as source:
    exec(source.read())
