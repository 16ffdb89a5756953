"""The sizes that a screen may have."""

MAX_SIDE = 2000


def usable_size(rows: int, columns: int) -> tuple[int, int]:
    """A terminal whose size was never set reports 0 by 0, and programs then assume 24 by 80."""
    return min(rows or 24, MAX_SIDE), min(columns or 80, MAX_SIDE)
