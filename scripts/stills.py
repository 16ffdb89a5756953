"""Makes a recording small: of all its output, it keeps what redraws the screen as it was at each marker."""

import base64
import json
import re
from pathlib import Path

from rsup.vt import cast, draw
from rsup.vt.emulator import Emulator

FOREGROUND = re.compile(r";38;(2;\d+;\d+|5);\d+")  # rsup reads only backgrounds


def shorter(row: str) -> str:
    return re.sub(r" {12,}", lambda blanks: "\x1b[{0}X\x1b[{0}C".format(len(blanks[0])), FOREGROUND.sub("", row))


def parts(emulator: Emulator) -> dict[object, str]:
    """What draws each row, and sets each other thing that rsup reads. The cursor comes last."""
    view, rows = emulator.view(), map(shorter, draw.capture(emulator, ansi=True).split("\n"))
    drawn: dict[object, str] = {index: f"\x1b[{index + 1}H\x1b[m\x1b[2K{row}" for index, row in enumerate(rows)}
    if view.report:
        message = base64.b64encode((view.report.message or "").encode()).decode()
        drawn["report"] = f"\x1b]7501;state={view.report.state}:msg={message}\x1b\\"
    drawn["title"] = f"\x1b]2;{view.title}\x07"
    drawn["paste"] = "\x1b[?2004" + ("h" if view.bracketed_paste else "l")
    drawn["cursor"] = f"\x1b[{view.cursor[0] + 1};{view.cursor[1] + 1}H\x1b[?25" + ("h" if view.cursor_visible else "l")
    return drawn


def keep_stills(path: Path) -> None:
    rows, columns, events = cast.read(path)
    emulator, shown = Emulator(rows, columns), {}
    kept = [{"version": 2, "width": columns, "height": rows}]
    whole = parts(emulator)
    for event in events:
        if event.code == "o":
            emulator.scan(event.data.encode())
            if emulator.at_boundary:  # the supervisor too reads only whole frames
                emulator.catch_up()
                whole = parts(emulator)
            continue
        if event.code == "r":
            emulator.resize(*event.size)
            shown = {}
        elif event.code == "m":
            changed = [part for key, part in whole.items() if shown.get(key) != part or key == "cursor"]
            kept.append([event.time, "o", "".join(changed)])
            shown = whole
        elif len(kept) > 1 and kept[-1][1] == "i":  # of the keys before a marker, the last
            kept.pop()
        kept.append(list(event))
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in kept))
