"""A notification suits the terminal, and its text cannot act."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsup.vt.notify import notification
from tests.vt.output import quick, shown, state

HOSTILE = st.lists(st.one_of(st.text(), st.sampled_from(["\x07", "\x1b\\", "\x9c", "\x18", "4;3", "\udc80"])))


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"TERM": "xterm-kitty"}, b"\x1b]99;e=1;aGk=\x1b\\"),
        ({"TERM_PROGRAM": "ghostty"}, b"\x1b]777;notify;rsup;hi\x1b\\"),
        ({"TERM_PROGRAM": "iTerm.app"}, b"\x1b]9;rsup: hi\x1b\\"),
        ({"LC_TERMINAL": "iTerm2", "TMUX": "/tmp/s,1,0"}, b"\x07"),
        ({}, b"\x07"),
    ],
)
def test_auto_chooses_by_terminal(env, expected):
    assert notification("hi", "auto", env) == expected


def test_off_is_silent():
    assert notification("hi", "off", {"TERM": "xterm-kitty"}) == b""


@quick
@given(HOSTILE.map("".join), st.sampled_from(["osc9", "osc777", "osc99"]))
def test_the_text_stays_inside_one_sequence(text, method):
    data = notification(text, method, {})
    assert re.fullmatch(r"\x1b\][^\x00-\x1f\x7f-\x9f]*\x1b\\", data.decode())
    assert state(shown(data)) == state(shown())
