"""The tiny program that every wrapper runs:  program.py FRAMES.json

It echoes Ctrl-A, floods at Ctrl-T (text) and Ctrl-F (frames), and Ctrl-E starts or stops a stream of frames.
At rest it looks like the stand-in agent, so that rsup reads a real composer.
"""

import itertools
import os
import select
import sys
import time
import tty

FLOOD_BYTES = 20_000_000
FRAME_GAP = 0.005
ECHOES = "абвгдежзиклмнопрстуфхцчшщыэюя"  # in turn, so that a redrawn old echo is not taken for a new one
RULE = "─" * 120
RESET = "\x1b[?2026l\x1b[?2004h\x1b[0m\x1b[r\x1b[2J\x1b[H"
AT_REST = f"{RESET}\x1b[37H{RULE}\x1b[38H❯\x1b[39H{RULE}\x1b[40H  stand-in · ready\x1b[H§\x1b[38;3H".encode()


def write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main() -> None:
    tty.setraw(0)
    write(AT_REST)
    import json

    with open(sys.argv[1]) as file:
        frames = [frame.encode() for frame in json.load(file)]
    text = b"".join(b"%6d the quick brown fox jumps over the lazy dog, again and again\r\n" % n for n in range(999))
    floods = {0x14: text, 0x06: b"".join(frames)}
    floods = {key: data * round(FLOOD_BYTES / len(data)) for key, data in floods.items()}
    stream, echoes, due = itertools.cycle(frames), itertools.cycle(ECHOES), None
    echo = b""
    while True:
        if not select.select([0], [], [], due and max(due - time.monotonic(), 0))[0]:
            write(next(stream) + echo)  # tmux never shows what a frame has already drawn over
            due = time.monotonic() + FRAME_GAP
            continue
        for key in os.read(0, 4096):
            if key == 0x01:
                write(echo := f"\x1b[38;3H{next(echoes)}".encode())
            elif key == 0x05:
                due = None if due else time.monotonic()
                write(b"" if due else AT_REST)
            elif key in floods:
                write(RESET.encode())
                write(floods[key])
                write(AT_REST)


if __name__ == "__main__":
    main()
