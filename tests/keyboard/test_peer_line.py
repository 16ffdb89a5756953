import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsup.supervisor.keyboard.actions import Effect, Passed, Send, Typed
from rsup.supervisor.keyboard.editor import LIMIT
from rsup.vt.text import width
from tests.keyboard.desk import Desk, paste

LEFT, HOME = "\x1b[D", "\x1b[H"


def whole_and_by_byte(keys):
    return Desk().type(keys), Desk().type(*(bytes([byte]) for byte in keys.encode()))


@pytest.mark.parametrize(
    ("keys", "address", "text"),
    [
        ("#cx1 héllo 日本 👋\r", "cx1", "héllo 日本 👋"),
        ("#CX1,Reviewer hi\r", "cx1,reviewer", "hi"),
        ("#cx1,#cx2: hi\r", "cx1,cx2", "hi"),
        ("#all hi\r", "all", "hi"),
        ("#Codex#Docs hi\r", "codex#Docs", "hi"),
        ("#cx9 a typing mistake\r", "cx9", "a typing mistake"),
        ("#r\thi\r", "reviewer", "hi"),
        ("#c\t\t\t hi\r", "cx2", "hi"),
        ("#cx1,r\thi\r", "cx1,reviewer", "hi"),
        ("#cx1 one two\x17three!\x7f\r", "cx1", "one three"),
        ("#cx2 no\x15cx1 yes\r", "cx1", "yes"),
        ("#cx1 a👨\u200d👩\u200d👧\x7fb\r", "cx1", "ab"),
        (f"#cx1 ac{LEFT}b\x1b[Cd\r", "cx1", "abcd"),
        (f"#cx1 hi{HOME}\x1b[3~\x1b[3~\x1b[3~reviewer\r", "reviewer", "hi"),
        ("#cx1 " + paste("a\r\nb\rc\x1c\x03") + "\r", "cx1", "a\nb\nc\x1c\x03"),
        ("#" + paste("cx1 hi") + "\r", "cx1", "hi"),
        ("#cx1 a\x1b[13;2ub\x1b[13u", "cx1", "a\nb"),
    ],
)
def test_a_message_goes_to_its_address_and_none_of_it_to_the_agent(keys, address, text):
    for desk in whole_and_by_byte(keys):
        assert desk.actions == [Send(address, text)]


@pytest.mark.parametrize("opener", ["\x1b[35u", "\x1b[51:35;2u", "\x1b[27;2;35~", "#\x1b[51:35;2:3u"])
def test_encoded_keys_work_and_their_releases_are_swallowed(opener):
    desk = Desk().type(opener, "cx1 H\x1b[104:72;2:3u\x1b[105u\x1b[105;1:3u\x1b[13u\x1b[13;1:3u")
    assert desk.actions + desk.router.sent("[sent]", desk) == [Send("cx1", "Hi")]
    assert desk.row() == "[sent]"


def test_the_release_of_a_key_that_the_agent_saw_reaches_it():
    assert Desk().type("\x1b[D#\x1b[1;1:3D").to_agent == b"\x1b[D\x1b[1;1:3D"


@pytest.mark.parametrize(
    "keys",
    [
        *("# Heading", "## Two", "#123 is broken\r", "#include <x>", "#fff\r", "#ff0000 is red", "#\r", "#!/bin/sh"),
        *("#日本語", "a #cx1 hi\r", "\x1b[A#cx1 hi", "#fff\t", "#fff\x1b[13;2u", "\x1b[35u\x1b[32ux"),
        *(paste("#cx1 hi") + "\r", "#" + paste("todo\rlist"), "#" + "a" * 500),
    ],
)
def test_text_that_is_no_address_reaches_the_agent_byte_for_byte(keys):
    for desk in whole_and_by_byte(keys):
        assert (desk.to_agent, desk.to_rsup, desk.row()) == (keys.encode(), [], None)


@pytest.mark.parametrize("keys", ["# ", "#1", "#include ", "#a("])
def test_text_is_given_back_as_soon_as_it_can_be_no_address(keys):
    assert Desk().type(keys[:-1]).to_agent == b""
    assert Desk().type(keys).to_agent == keys.encode()


@pytest.mark.parametrize("word", ["reviewr", "reviewers", "revuewer", "reveiwer", "eviewer", "@Reviewr:"])
def test_a_name_with_one_slip_asks_before_anything_goes_anywhere(word):
    line = f"#{word} hello"
    for desk in whole_and_by_byte(f"{line}\r\r"):
        assert desk.actions == []
        assert "did you mean reviewer?" in desk.row(80)
    assert Desk().type(f"{line}\r\t\r").actions == [Send("reviewer", "hello")]
    assert Desk().type(f"{line}\r\x14").to_agent == line.encode()


def test_two_slips_or_an_exited_peer_ask_nothing():
    desk = Desk()
    desk.roster = [("coder", "exited")]
    assert desk.type("#codr hi\r").to_agent == b"#codr hi\r"
    assert Desk().type("#revewr hi\r").to_agent == b"#revewr hi\r"


def test_enter_after_text_that_is_given_back_is_an_action_of_its_own():
    assert Desk().type("#ffx\x7ff\r").actions == [Typed(b"#fff", Effect.INSERT), Typed(b"\r", Effect.SUBMIT)]


def test_the_line_stays_shut_in_a_dialog_or_when_it_is_turned_off():
    busy = Desk()
    busy.ready = False
    for desk in (busy, Desk(peer_mode=False)):
        assert desk.type("#cx1 hi\r").to_agent == b"#cx1 hi\r"


def test_text_is_not_given_back_into_a_dialog_that_opened_meanwhile():
    desk = Desk().type("#")
    desk.ready = False
    assert desk.type("1 is broken\r").actions == []
    desk.ready = True
    assert desk.type("\x14").to_agent == b"#1 is broken"


@pytest.mark.parametrize("cancel", ["\x1b", "\x03", "\x1b[27u", "\x1b[99;5u", "\x1b[27;5;99~", "\x7f" * 7])
def test_canceling_leaves_no_trace(cancel):
    desk = Desk().type("#cx1 hi", cancel)
    assert (desk.actions, desk.row(), desk.router.editing) == ([], None, False)


def test_mouse_focus_and_answers_reach_the_agent_past_the_open_line():
    others = "\x1b[<0;1;1M\x1b[I\x1b[?62c\x1b]7501;?\x1b\\"
    for desk in whole_and_by_byte(f"#cx1 h{others}i\r{others}"):
        assert (desk.to_agent, desk.to_rsup) == (others.encode() * 2, [Send("cx1", "hi")])
        assert Passed(b"\x1b[I", True) in desk.actions
        assert not [action for action in desk.actions if isinstance(action, Typed)]


def test_keys_after_enter_wait_for_the_outcome():
    desk = Desk().type("#cx1 a\r#cx2 b\rrest")
    assert desk.actions == [Send("cx1", "a")]
    assert desk.router.sent("[sent to #cx1]", desk) == [Send("cx2", "b")]
    assert desk.router.sent("[sent to #cx2]", desk) == [Typed(b"rest", Effect.INSERT)]


def test_keys_do_not_wait_without_bound():
    keys = paste("x" * 2_000_000)
    assert Desk().type("#cx1 a\r", keys).to_agent == keys.encode()


def test_an_error_keeps_the_line_which_can_still_go_to_the_agent():
    desk = Desk().type("#cx9 hi\r")
    desk.router.failed("no peer cx9", desk)
    assert desk.row() == "#cx9 hi  [error: no peer cx9]  ctrl-t: give the line to this agent"
    assert desk.type("\x14").to_agent == b"#cx9 hi"


def test_an_address_alone_is_an_error():
    desk = Desk().type("#cx1\r")
    assert desk.actions == []
    assert "[error: nothing to send]" in desk.row()


def test_a_note_lasts_until_the_next_key_which_is_routed_as_usual():
    desk = Desk()
    desk.router.show("[sent to #cx1]")
    assert (desk.type("\x1b[<35;1;1M").row(), desk.router.editing) == ("[sent to #cx1]", False)
    assert (desk.type("x").row(), desk.actions[-1]) == (None, Typed(b"x", Effect.INSERT))


def test_the_line_shows_the_peers_as_they_are_now():
    desk = Desk().type("#")
    assert desk.router.line(60, desk) == ((("#", False), ("  cx1 idle · cx2 working · reviewer prompt", True)), 1)
    desk.roster[0] = ("cx1", "failed")
    assert desk.type("cx1 ", paste("a\rb")).row() == "#cx1 a⏎b  cx1 failed"


def test_a_long_line_scrolls_with_its_cursor():
    desk = Desk().type("#cx1 " + "x" * 50 + "end")
    assert desk.router.line(10, desk) == ((("#…xxxxend", False),), 9)
    assert desk.type(HOME).router.line(10, desk) == ((("#cx1 xxxx…", False),), 1)


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("a 日👋\u0301\x1b\r\u202e"), max_size=40), st.integers(0, 40), st.integers(1, 50))
def test_the_line_fits_and_is_printable(text, back, columns):
    desk = Desk().type("#cx1 ", paste(text), LEFT * back)
    desk.router.failed(text, desk)
    assert width(desk.row(columns)) <= columns
    assert desk.row(columns).isprintable()
    assert 0 <= desk.router.line(columns, desk).cursor < columns


def test_a_paste_past_the_limit_is_refused_and_the_line_kept():
    desk = Desk().type("#cx1 see", paste("x" * LIMIT))
    assert "use rsup message --file" in desk.row()
    assert desk.type("\r").actions == [Send("cx1", "see")]


@pytest.mark.parametrize("size", [4096, 10 * LIMIT])
@pytest.mark.parametrize("length", [LIMIT + 1, 3 * LIMIT])
def test_a_paste_past_the_limit_with_no_address_is_the_agents(size, length):
    keys = "#" + paste("x" * length)
    assert Desk().type(*(keys[at : at + size] for at in range(0, len(keys), size))).to_agent == keys.encode()
