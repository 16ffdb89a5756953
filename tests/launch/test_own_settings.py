"""The user's settings are read as the agents read them, from files as people save them."""

import pytest

from rsup.config.launch_rules import Launch, Layer
from rsup.supervisor.launch.arguments import parse
from rsup.supervisor.launch.own_settings import OwnSettings, join

MEANT = {"paths": ["http://é/*a*/", 'b",]']}
JSON = '{\n  "paths": [\n    "http://é/*a*/",\n    "b\\",]"\n  ]\n}\n'
COMMENTED = '// it\'s "mine\n{ /* a\n b */ "paths": ["http://é/*a*/", "b\\",]", // last\n], /* end */ }\n// no newline'
TOML = "# mine\npaths = [\n  'http://é/*a*/',\n  'b\",]',\n]\n"
SAVED = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


def from_file(folder, format, content):
    (folder / "own").write_bytes(content)
    return OwnSettings([Layer(file="${HOME}/own", format=format)], [], {"HOME": str(folder)})


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("format", "text"), [("json", JSON), ("json", COMMENTED), ("toml", TOML)])
def test_a_file_means_the_same_however_it_was_saved(tmp_path, saved, format, text):
    own = from_file(tmp_path, format, SAVED[saved](text))
    assert (own.table, own.unread) == (MEANT, {})


@pytest.mark.parametrize(("format", "content"), [("json", b""), ("json", b" // nothing\n"), ("toml", b"")])
def test_an_empty_file_has_no_settings(tmp_path, format, content):
    own = from_file(tmp_path, format, content)
    assert (own.table, own.unread) == ({}, {})


@pytest.mark.parametrize(
    ("format", "content", "cause"),
    [
        ("json", b'/* one\ntwo */\n{"a": }', "line 3 column 7"),
        ("json", b"[1]", "expected a table"),
        ("json", JSON.encode("utf-16"), "utf-8"),
        ("toml", b"a = 1\nb = \n", "line 2"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, format, content, cause):
    own = from_file(tmp_path, format, content)
    assert own.table == {} and own.unread[None].startswith(f"{tmp_path}/own: ") and cause in own.unread[None]


def test_a_missing_file_is_no_fault_but_an_unreadable_one_is(tmp_path):
    layers = [Layer(file=str(tmp_path / "missing"), key="missing"), Layer(file=str(tmp_path), key="folder")]
    assert list(OwnSettings(layers, [], {}).unread) == ["folder"]


def test_later_layers_replace_join_or_wait_for_their_condition():
    names = {"A": '{"x": [1], "y": [1], "t": {"on": "yes"}}', "B": '{"x": [2]}', "C": '{"y": [2]}', "D": '{"y": [3]}'}
    layers = [
        Layer(variable="A", format="json"),
        Layer(variable="B", format="json"),
        Layer(variable="C", format="json", joins=True, only_if=("t", "on", "yes")),
        Layer(variable="D", format="json", only_if=("t", "off", "yes")),
        Layer(flags=("-c",), format="toml"),
        Layer(flags=("-l",), format="list", key="list"),
    ]
    arguments = list(parse(Launch(), ["-c", "t.n=[1]", "-c", "word=a=b c", "-l", "a,b", "-l", "c"]))
    assert OwnSettings(layers, arguments, names).table == {
        "x": [2],
        "y": [1, 2],
        "t": {"on": "yes", "n": [1]},
        "word": "a=b c",
        "list": ["a", "b", "c"],
    }


def test_joining_keeps_all_of_the_earlier_value():
    earlier = {"text": "a", "list": [1, 2], "flag": False, "shape": "ask"}
    later = {"text": "b", "list": [2, 3], "flag": True, "shape": {"x": "allow"}, "new": 1}
    assert join(earlier, later, "+") == {"text": "a+b", "list": [1, 2, 3], "flag": False, "shape": "ask", "new": 1}
