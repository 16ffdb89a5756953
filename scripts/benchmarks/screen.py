"""The screen model alone, beside stock pyte, on recorded output. Every byte is parsed: nothing is skipped."""

import time
from argparse import Namespace
from collections.abc import Callable

import pyte

from rsup.vt import cast
from rsup.vt.emulator import Emulator
from scripts.benchmarks.common import Rows
from tests.support.rig.terminal import UNKNOWN_TO_PYTE


def ours(rows: int, columns: int, chunks: list[bytes]) -> list[str]:
    emulator = Emulator(rows, columns)
    for chunk in chunks:
        emulator.scan(chunk)
        emulator.catch_up()
    return list(emulator.view().lines)


def stock(rows: int, columns: int, chunks: list[bytes]) -> list[str]:
    screen = pyte.Screen(columns, rows)
    stream = pyte.ByteStream(screen)
    for chunk in chunks:
        stream.feed(chunk)
    return [line.rstrip(" ") for line in screen.display]


def timed(model: Callable[..., list[str]], *arguments: object) -> tuple[float, list[str]]:
    began = time.process_time()
    lines = model(*arguments)
    return time.process_time() - began, lines


def measure(options: Namespace) -> Rows:
    """Both get the output without the sequences that stock pyte misreads or raises on."""
    seconds, size, same = {"pyte": 0.0, "rsup": 0.0}, 0, 0
    for path in options.casts:
        rows, columns, events = cast.read(path)
        data = UNKNOWN_TO_PYTE.sub("", "".join(event.data for event in events if event.code == "o")).encode()
        chunks = [data[start : start + 4096] for start in range(0, len(data), 4096)]
        models = {"pyte": stock, "rsup": ours}
        results = {name: min(timed(model, rows, columns, chunks) for _ in range(5)) for name, model in models.items()}
        seconds = {name: seconds[name] + results[name][0] for name in seconds}
        size, same = size + len(data), same + (results["pyte"][1] == results["rsup"][1])
    yield "recorded output (MB/s)", {name: size / 1e6 / spent for name, spent in seconds.items()}
    yield "recordings that end on the same screen", {"same": same, "of": len(options.casts)}
