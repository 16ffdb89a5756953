import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsup.supervisor.keyboard.actions import Command, Effect, Passed, Typed
from rsup.supervisor.keyboard.prefix import parse_prefix
from rsup.supervisor.keyboard.router import Router
from tests.keyboard.desk import Desk, paste

PREFIXES = ["\x1c", "\x1b[92;5u", "\x1b[92;69:1u\x1b[92;69:3u", "\x1b[1105::92;133u", "\x1b[27;5;92~"]
HARMLESS = ["#", "fff", " ", "1", "é", "\r", "\x1b[13;2u", "\x1b[35u", "\x1b[15~", paste("#cx1 x\r\x1c")]
OTHERS = ["cx1", "#cx1 ", "\t", "\x7f", "\x15", "\x14", "\x03", "\x1c", "s", "d", "\x1b[D", "\x1b[I", "\x1b[100;1:3u"]
OTHERS += ["\x1b]11;#0\x1b\\", "\x1b[<0;1;1M"]
seeded = settings(derandomize=True, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    ("effect", "keys"),
    [
        (Effect.INSERT, ["a", "\x1b[97u", b"\xc3"]),
        (Effect.RECALL, ["\t", "\x1b[A", "\x1b[13;2u", "\x19", "\x1b[15~"]),
        (Effect.SUBMIT, ["\r", "\x1b[13u"]),
        (Effect.STOP, ["\x1b", "\x03", "\x1b[27u"]),
        (Effect.CLEAR, ["\x15", "\x1b[117;5u"]),
        (Effect.OTHER, ["\x7f", "\x1b[D", "\x1b[1;5F", "\x1b[1;6H", "\x1b[5;2~", "\x1b[3;5~", "\x1b[<0;1;1M"]),
    ],
)
def test_a_key_goes_to_the_agent_at_once_with_its_effect(effect, keys):
    for key in keys:
        data = key.encode() if isinstance(key, str) else key
        assert Router("ctrl-\\", True).feed(data, context=None) == [Typed(data, effect)]


def test_a_paste_is_a_paste_even_if_its_esc_came_alone():
    keys = paste("\x1cd")
    desk = Desk().type(keys[0], keys[1:])
    assert (desk.to_agent, desk.to_rsup) == (keys.encode(), [])


def test_esc_and_a_pause_do_not_disturb_the_next_key():
    assert Desk().type("\x1b").type("\x1cd").actions == [Typed(b"\x1b", Effect.STOP), Command("detach")]


def test_an_unfinished_sequence_waits_only_until_the_flush():
    desk = Desk().type("\x1b[9", pause=False)
    assert (desk.to_agent, desk.router.waiting) == (b"", True)
    assert (desk.type().to_agent, desk.router.waiting) == (b"\x1b[9", False)


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    ("keys", "command"),
    [
        ("d\x1b[100;1:3u", Command("detach")),
        ("\x04", Command("detach")),
        ("\x1b[110u", Command("next")),
        ("p", Command("previous")),
        ("a", Command("needy")),
        ("sr\t\r", Command("switch", "reviewer")),
        ("'CX2\x1b[13u", Command("switch", "cx2")),
    ],
)
def test_the_prefix_key_gives_commands(prefix, keys, command):
    desk = Desk().type(prefix + keys + "meant for another\r\x1b")
    desk.router.show("[nowhere to go]")
    assert desk.type("x").actions == [command, Typed(b"x", Effect.INSERT)]


@pytest.mark.parametrize("prefix", ["\x1c", "\x1b[92;5u", "\x1b[27;5;92~"])
def test_the_prefix_key_twice_sends_it_once(prefix):
    assert Desk().type(prefix * 2).to_agent == prefix.encode()


def test_no_key_goes_through_to_the_agent_under_an_open_line():
    assert Desk().type("#cx1 \x1c\x1c").actions == []


def test_the_prefix_key_shows_its_commands_until_esc():
    desk = Desk().type("\x1c")
    assert "d detach" in desk.row()
    assert desk.type("scx").row() == "switch to: cx  cx1 idle · cx2 working"
    assert (desk.type("\x1b").row(), desk.actions) == (None, [])


def test_a_key_that_is_no_command_is_the_agents():
    assert Desk().type("\x1cé").to_agent == "é".encode()


def test_the_prefix_key_can_be_another_or_none():
    assert Desk("Ctrl+A").type("\x1c\x01d").actions == [Typed(b"\x1c", Effect.RECALL), Command("detach")]
    assert Desk("none").type("\x1cd").to_agent == b"\x1cd"


@pytest.mark.parametrize(("text", "cause"), [("", "no prefix key"), ("alt-x", "no prefix key"), ("ctrl-m", "Enter")])
def test_a_bad_prefix_key_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_prefix(text)


def outcome(chunks):
    desk = Desk().type(*chunks)
    while more := desk.router.sent("[sent]", desk):
        desk.actions += more
    return desk.to_agent, desk.to_rsup, desk.row()


@seeded
@given(st.lists(st.sampled_from(HARMLESS + OTHERS), max_size=15))
def test_any_split_gives_the_same_result(keys):
    """Except right after an ESC, which cannot wait to see what it begins."""
    stream = "".join(keys).encode()
    cuts = [at for at in range(len(stream) + 1) if at == 0 or stream[at - 1] != 0x1B]
    assert outcome(stream[start:end] for start, end in pairwise(cuts)) == outcome([stream])


@seeded
@given(st.lists(st.sampled_from(HARMLESS), max_size=10))
def test_without_an_address_no_byte_is_lost(keys):
    stream = "".join([*keys, "\r"])
    assert Desk().type(*stream).to_agent == stream.encode()


@seeded
@given(st.lists(st.binary(max_size=4) | st.sampled_from([*HARMLESS, *OTHERS, "\x1b", "\x1b["]).map(str.encode)))
def test_no_input_breaks_the_router_and_with_nothing_to_take_it_changes_nothing(chunks):
    assert Desk("none", peer_mode=False).type(*chunks).to_agent == b"".join(chunks)
    desk = Desk().type(*chunks)
    assert (desk.row() is not None) == desk.router.editing
    assert all(action.data for action in desk.actions if isinstance(action, Typed | Passed))


@pytest.mark.parametrize("opened", ["", "#", "#cx1 ", "#cx1 a\r", "\x1cs"])
@pytest.mark.parametrize("endless", ["", "\x1b[", "\x1b]52;", "\x1b[200~"])
def test_endless_input_takes_bounded_memory(opened, endless):
    desk = Desk().type(opened + endless, pause=False)
    tracemalloc.start()
    for _ in range(100):
        desk.router.feed(b"1" * 65536, desk)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 2_000_000


@seeded
@given(st.lists(st.binary(max_size=3) | st.sampled_from([*HARMLESS, *OTHERS, *"#cx1 \r\x1b\x1c"]).map(str.encode)))
def test_the_shortcut_for_plain_keys_routes_as_the_long_way_does(chunks):
    short, long = Desk(), Desk().type(*chunks, pause=False)
    for chunk in chunks:
        key = short.router.plain_key(chunk)
        short.actions.append(key) if key else short.type(chunk, pause=False)
    assert (short.actions, short.row()) == (long.actions, long.row())
