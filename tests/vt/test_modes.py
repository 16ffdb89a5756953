"""Modes are followed, and can be undone and redone."""

import subprocess
import sys

import pytest
from hypothesis import given

from rsup.vt.modes import Modes
from rsup.vt.style import PLAIN
from tests.vt.output import ANYTHING, WELL_FORMED, quick, shown


@quick
@given(ANYTHING)
def test_undo_leaves_nothing_to_undo(data):
    emulator = shown(data)
    after = shown(data, emulator.undo())
    assert after.exact_modes()._replace(alternate_scroll=None) == Modes()
    assert after.screen.pen == PLAIN
    assert after.undo() == b""


@quick
@given(WELL_FORMED)
def test_redo_sets_the_same_modes_outside_any_frame(data):
    modes = shown(data).modes
    assert shown(modes.redo()).modes == modes.with_private(2026, False)


@pytest.mark.parametrize(
    ("on", "off"),
    [
        ("[?1049h", "[?1049l"),
        ("[?2004;1004h", "[?1004;2004l"),
        ("[?1000;1002;1003h", "[?1000l"),
        ("[?25l", "[?12;25h"),
        ("[?2026h", "[?2026l"),
        ("[?2027;2031;2048h", "c"),
        ("[?1007h", "[?1007l"),
        ("[?7l", "[!p"),
        ("[>7u", "[<u"),
        ("[=1u", "[=1;3u"),
        ("[>4;2m", "[>4;0m"),
        ("[5 q", "[0 q"),
        ("[2;3r", "[1;4r"),
        ("[4h", "[4l"),
        ("=", ">"),
        ("[31m", "[39m"),
        ("(0", "(B"),
        ("]8;;http://a\x07", "]8;;\x07"),
        ("]12;#ffffff\x07", "]112\x07"),
        ("]4;1;red\x07", "]104;1\x07"),
        ("]22;pointer\x07", "]22;default\x07"),
        ("]9;4;3;\x07", "]9;4;0;\x07"),
        ("]7501;state=working\x07", "]7501;state=clear\x07"),
    ],
)
def test_only_what_was_left_on_is_undone(on, off):
    assert shown(f"\x1b{on}").undo() != b""
    assert shown(f"\x1b{on}\x1b{off}").undo() == b""


def test_each_screen_has_its_own_keyboard_stack():
    modes = shown("\x1b[>1u\x1b[?1049h\x1b[>5u\x1b[>7u").modes
    assert modes.undo() == b"\x1b[<2u\x1b[?1049l\x1b[<1u"
    assert modes.with_private(1049, False).keyboard[-1] == 1


def test_an_unfinished_sequence_is_cancelled():
    assert shown("\x1b]0;half").undo() == b"\x18"


def test_the_light_modules_do_not_load_pyte():
    names = ", ".join(f"rsup.vt.{name}" for name in ("cast", "modes", "notify", "status", "view"))
    code = f"import sys, {names}; print({{'pyte', 'wcwidth'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
