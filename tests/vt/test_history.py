"""The lines that scroll away are kept, within bounds, and no line is made up."""

import random
import tracemalloc

import pytest

from rsup.vt import draw, history
from rsup.vt.emulator import Emulator

SIX = "1\r\n2\r\n3\r\n4\r\n5\r\n6"


def after(text, rows=3, columns=20, limit=100):
    emulator = Emulator(rows, columns, limit)
    emulator.scan(text.replace("^[", "\x1b").encode())
    emulator.catch_up()
    return emulator


def kept(emulator):
    return emulator.screen.history.last(10**6)


def flooded(lines, limit, before=""):
    emulator, data = after(before, 40, 250, limit), "".join(f"{line}\r\n" for line in lines).encode()
    for start in range(0, len(data), 4096):
        emulator.scan(data[start : start + 4096])
    emulator.catch_up()
    assert not emulator.stale
    return draw.capture(emulator, ansi=False, lines=10**6).split("\n")


@pytest.mark.parametrize(
    ("output", "lines"),
    [
        (SIX, ["1", "2", "3"]),
        ("a" * 20 + "b" * 50, ["a" * 20]),
        ("1\r\n2\r\n3^[[2S", ["1", "2"]),
        ("^[[3Hcomposer^[[1;2r1\r\n2\r\n3^[[9S", ["1", "2", "3"]),
        ("^[[2;3r^[[2H" + SIX, []),
        ("1\r\n2^[[H^[[M", []),
        ("^[[?1049h" + SIX, []),
        (SIX + "^[[?1049h^[[3J", ["1", "2", "3"]),
        (SIX + "^[[2J", ["1", "2", "3"]),
        (SIX + "^[[2J^[[3J", []),
        ("^[[31m日本\n\n\n", ["\x1b[0;31m日本\x1b[0m"]),
    ],
)
def test_only_what_leaves_the_top_of_the_main_screen_is_kept(output, lines):
    assert kept(after(output)) == lines


@pytest.mark.parametrize("switch", ["", "^[[?1049h"])
def test_rows_that_a_smaller_window_pushes_out_are_kept_whole(switch):
    emulator = after("the first row\r\n2\r\n3" + switch)
    emulator.resize(2, 4)
    emulator.catch_up()
    assert kept(emulator) == ["the first row"]


def test_capture_counts_lines_from_the_last_that_is_used():
    emulator = after("^[[1m" + SIX + "\r\n")
    assert [draw.capture(emulator, False, count) for count in (0, 1, 3)] == ["", "6", "4\n5\n6"]
    assert draw.capture(emulator, False, 99).split() == list("123456")
    assert draw.capture(emulator, False) == "5\n6\n"


def test_a_flood_leaves_the_full_number_of_lines():
    lines = [f"line {number}" for number in range(100_000)]
    assert flooded(lines, limit=1000) == lines[-1039:]


def test_a_flood_that_is_too_large_to_parse_leaves_a_marked_gap():
    lines = [f"{number:200}" for number in range(8000)]
    found = flooded(lines, limit=10_000, before="earlier" + "\r\n" * 40)
    assert found[:2] == ["earlier", history.GAP]
    assert found[3:] == lines[3 - len(found) :]
    assert len(found) > 5000


def test_memory_is_bounded_however_wide_the_lines_are():
    emulator, noise = after("", columns=2000, limit=100), random.Random(1)
    tracemalloc.start()
    for _ in range(300):
        emulator.scan(noise.randbytes(1000).hex().encode() + b"\r\n")
        emulator.catch_up()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert used < 300_000
    assert 100 * history.BYTES_PER_LINE // 2000 <= len(kept(emulator)) < 100
