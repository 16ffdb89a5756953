"""Lengths of time and times of day, as people write and read them."""

import re
import time

from rsup.supervisor.errors import UsageError

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
LONGEST = 366 * UNITS["d"]


def parse(text: str) -> float:
    """Seconds in `90s`, `5m`, `1h30m` or `1d`. A bare number is seconds."""
    words = text.strip().lower()
    if not re.fullmatch(r"(\d+(\.\d+)?([dhms]|$))+", words):
        raise UsageError(f"{text!r} is not a duration; write one like 90s, 5m, 2h or 1d")
    seconds = sum(float(count) * UNITS[unit or "s"] for count, unit in re.findall(r"([\d.]+)([dhms]?)", words))
    if not 0 < seconds <= LONGEST:
        raise UsageError(f"a duration must be more than zero and at most 366d, not {text!r}")
    return seconds


def parse_schedule(text: str, now: float) -> float:
    """The moment that a duration from `now`, or the next local `HH:MM`, stands for."""
    if ":" not in text:
        return now + parse(text)
    clock = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", text.strip())
    if not clock:
        raise UsageError(f"{text!r} is not a time of day; write one like 09:30 or 17:00")
    # Tomorrow is a date, not 24 hours: mktime applies the daylight saving that holds on that date.
    year, month, day = time.localtime(now)[:3]
    today, tomorrow = (time.mktime((year, month, day + n, int(clock[1]), int(clock[2]), 0, 0, 0, -1)) for n in (0, 1))
    return today if today > now else tomorrow


def brief(seconds: float) -> str:
    """The largest whole unit: `3m`."""
    unit = next((unit for unit, size in UNITS.items() if seconds >= size), "s")
    return f"{int(max(seconds, 0) // UNITS[unit])}{unit}"


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
