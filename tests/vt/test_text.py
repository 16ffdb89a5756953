import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsup.vt.text import BIDI_CONTROLS, clip, printable, width

FAMILY = "👨\u200d👩\u200d👧"
ANY_TEXT = st.text(st.characters() | st.characters(max_codepoint=0xA0) | st.sampled_from(BIDI_CONTROLS + "\ud800"))
seeded = settings(derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b]0;title\x07", "␛]0;title␇"),
        ("a\r\nb\nc\rd\u2028e", "a⏎b⏎c⏎d⏎e"),
        ("a\tb\x7f", "a b␡"),
        ("\x9b2J", "\ufffd2J"),
        ("gpj.\u202eexe", "gpj.exe"),
        ("bad \udcff byte", "bad \ufffd byte"),
    ],
)
def test_controls_become_visible_or_go(text, shown):
    assert printable(text) == shown


def test_lines_and_tabs_can_be_kept():
    assert printable("a\tb\r\nc\rd\x1b\n", keep_lines=True) == "a\tb\nc\nd␛\n"


@pytest.mark.parametrize("text", [FAMILY, "⚠️ 日本語", "नमस्ते", "می\u200cخواهم", "שלום", "สวัสดี", "a\u00a0b"])
def test_every_script_survives(text):
    assert printable(text) == text


@seeded
@given(ANY_TEXT)
def test_printable_text_holds_no_control(text):
    shown = printable(text)
    assert not [c for c in shown if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in BIDI_CONTROLS]


@pytest.mark.parametrize(("text", "columns"), [("abc", 3), ("日本", 4), ("e\u0301", 1), (FAMILY, 2), ("a\n", 2)])
def test_width_counts_columns(text, columns):
    assert width(text) == columns


@pytest.mark.parametrize(
    ("text", "columns", "clipped"),
    [("abcd", 4, "abcd"), ("abcde", 4, "abc…"), ("日本語", 4, "日…"), (FAMILY * 2, 3, FAMILY + "…"), ("ab", 0, "")],
)
def test_clip_cuts_between_graphemes(text, columns, clipped):
    assert clip(text, columns) == clipped


@seeded
@given(ANY_TEXT, st.integers(0, 12))
def test_clipped_text_fits(text, columns):
    assert width(clip(printable(text), columns)) <= columns


def test_ascii_needs_no_width_tables():
    code = "import sys; from rsup.vt.text import *; clip(printable('abcdef'), 3); print('wcwidth' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
