"""Finds the composer on a screen, and says what it holds."""

import unicodedata
from typing import NamedTuple

from rsup.config.profile import Profile
from rsup.config.screen_rules import Composer
from rsup.vt.view import View

SHORTEST_CLIPPED = 20  # characters of a line that must show for it to be known by its end
MENTION = 30


class Found(NamedTuple):
    top: int  # its first row
    end: int  # the row that closes it
    mark: str
    text: str  # without a placeholder


def find(view: View, rules: Composer) -> Found | None:
    """Looks from the bottom up, so that a composer that the conversation quotes is never the one found."""
    lines = view.lines
    filled = [row for row, line in enumerate(lines) if line]
    for end in reversed(filled[-rules.footer_rows - 1 :]):
        if not rules.below.search(lines[end]):
            continue
        top = next((row + 1 for row in range(end - 1, -1, -1) if rules.above.search(lines[row])), end)
        if top < end and rules.first.search(lines[top]):
            return Found(top, end, lines[top][: rules.indent], _text(view, rules, top, end))
    return None


def _text(view: View, rules: Composer, top: int, end: int) -> str:
    text = "\n".join(line[rules.indent :] for line in view.lines[top:end])
    at_start = view.cursor == (top, rules.indent)
    if not text.strip():
        return "" if at_start and end - top == 1 else text or " "  # blanks are a draft too
    if at_start and (_is_dim(view, rules, top) or (rules.placeholder and rules.placeholder.search(text))):
        return ""
    return text


def _is_dim(view: View, rules: Composer, row: int) -> bool:
    """A suggestion's first letter may be drawn as the cursor."""
    runs = [run for run in view.runs(row) if run.text[max(rules.indent - run.column, 0) :].strip()]
    after_cursor = [run for run in runs if not (run.style.inverse and run.column == rules.indent)]
    return bool(after_cursor) and all(run.style.dim for run in after_cursor)


def holds(view: View, profile: Profile | None, text: str) -> bool:
    """Whether the composer has `text` and nothing else, as far as it shows. Without rules: before the cursor."""
    wanted = _letters(text)
    if not (profile and profile.screen):
        shown = _letters("".join(view.lines[: view.cursor[0] + 1]))
        return bool(wanted) and shown.endswith(wanted[-view.columns // 2 :])
    found = find(view, profile.screen.composer)
    shown = _letters(found.text) if found else ""
    clipped = found is not None and found.end - found.top > 1 and len(shown) >= SHORTEST_CLIPPED
    return bool(shown) and (shown == wanted or (clipped and wanted.endswith(shown)))


def mentions(view: View, profile: Profile | None, text: str) -> bool:
    """Whether the start or the end of `text` is in the composer, perhaps among other text."""
    found = find(view, profile.screen.composer) if profile and profile.screen else None
    shown, wanted = _letters(found.text if found else ""), _letters(text)
    return bool(wanted) and (wanted[:MENTION] in shown or wanted[-MENTION:] in shown)


def _letters(text: str) -> str:
    """What is left of text however it is wrapped, and whichever marks and joiners a terminal keeps."""
    return "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c)[0] not in "MCZ")
