"""How a cell looks, and SGR in both directions.

A colour is kept as the parameters that chose it ("31", "38;5;1", "38;2;205;0;0"), so a palette colour stays one and
follows the user's theme when it is drawn again. None is the terminal's default.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple


class Style(NamedTuple):
    fg: str | None = None
    bg: str | None = None
    bold: bool = False
    dim: bool = False
    italic: bool = False
    underline: int = 0  # 1 single, 2 double, 3 curly, 4 dotted, 5 dashed
    blink: bool = False
    inverse: bool = False
    hidden: bool = False
    strike: bool = False
    overline: bool = False
    underline_colour: str | None = None
    link: str | None = None  # OSC 8's "parameters;address"


PLAIN = Style()

_FLAGS = {"bold": 1, "dim": 2, "italic": 3, "blink": 5, "inverse": 7, "hidden": 8, "strike": 9, "overline": 53}
_COLOURS = {38: "fg", 48: "bg", 58: "underline_colour"}
_CHANGES: dict[int, dict[str, Any]] = {
    0: {name: value for name, value in PLAIN._asdict().items() if name != "link"},
    **{code: {name: True} for name, code in _FLAGS.items()},
    4: {"underline": 1},
    6: {"blink": True},
    21: {"underline": 2},
    22: {"bold": False, "dim": False},
    23: {"italic": False},
    24: {"underline": 0},
    25: {"blink": False},
    27: {"inverse": False},
    28: {"hidden": False},
    29: {"strike": False},
    39: {"fg": None},
    49: {"bg": None},
    55: {"overline": False},
    59: {"underline_colour": None},
    **{code: {"fg": str(code)} for code in (*range(30, 38), *range(90, 98))},
    **{code: {"bg": str(code)} for code in (*range(40, 48), *range(100, 108))},
}


@lru_cache(maxsize=1024)
def apply_sgr(style: Style, parameters: str) -> Style:
    """The style after `CSI parameters m`. The parameters are digits, colons and semicolons."""
    changes: dict[str, Any] = {}
    groups = ([int(part or 0) for part in group.split(":")] for group in parameters.split(";"))
    for code, *details in groups:
        if code in _COLOURS:
            if colour := _colour(details or _following_colour(groups)):
                changes[_COLOURS[code]] = f"{code};{colour}"
        elif not details:
            changes.update(_CHANGES.get(code, ()))
        elif code == 4 and details[0] <= 5:
            changes["underline"] = details[0]
    return style._replace(**changes)


def _following_colour(groups: Iterator[list[int]]) -> list[int]:
    model = next(groups, [0])[0]
    return [model, *(group[0] for group in islice(groups, {5: 1, 2: 3}.get(model, 0)))]


def _colour(details: list[int]) -> str | None:
    match details:
        case [5, index] if index < 256:
            return f"5;{index}"
        # The colon form may name a colour space first.
        case [2, red, green, blue] | [2, _, red, green, blue, *_] if max(red, green, blue) < 256:
            return f"2;{red};{green};{blue}"
    return None


@lru_cache(maxsize=256)
def sgr(style: Style) -> str:
    """The sequence that sets `style`, its link aside, whatever was set before."""
    parts = ["0", *(str(code) for name, code in _FLAGS.items() if getattr(style, name))]
    if style.underline:
        parts.append("4" if style.underline == 1 else f"4:{style.underline}")
    parts += filter(None, (style.fg, style.bg))
    # On its own, since tmux takes at most 24 parameters.
    underline_colour = f"\x1b[{style.underline_colour}m" if style.underline_colour else ""
    return f"\x1b[{';'.join(parts)}m{underline_colour}"


def hyperlink(link: str | None) -> str:
    return f"\x1b]8;{link or ';'}\x1b\\"
