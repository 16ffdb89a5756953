"""With this folder on PYTHONPATH, the clock is behind by the seconds in the file that CLOCK_FILE names."""

import os
import time

real = time.time


def behind():
    with open(os.environ["CLOCK_FILE"]) as file:
        return real() - float(file.read())


time.time = behind
