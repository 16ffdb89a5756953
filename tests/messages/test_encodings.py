"""Bytes that are not UTF-8 are kept, and both ends are told. A path that is typed stays a path."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.office import Office

TEXT = "café “naïve”\r\n"
FOREIGN = [TEXT.encode("utf-16"), "plain\r\n".encode("utf-16-le"), TEXT.encode("cp1252")]


def send(office, recipient, content):
    """What the sender is warned of."""
    (file := office.root / "notes.txt").write_bytes(content)
    done = office.run("message", recipient, "--file", file)
    assert done.returncode == 0
    return done.stderr


@pytest.mark.parametrize("content", FOREIGN)
def test_typed_or_fetched_the_recipient_is_told_and_gets_every_byte(office, content):
    agent = office.agent("cx1")
    assert "not UTF-8" in send(office, "cx1", content)
    line = agent.read()
    assert line.startswith("[user] (not UTF-8 text) ") and Path(line.split()[-1]).read_bytes() == content
    for name, reader in (("cx1", agent), ("user", office)):
        send(office, name, content)
        printed = reader.ok("inbox", "--peek")
        [record] = reader.json("inbox")
        assert f"not UTF-8 text: the exact bytes are in {record['file']}" in printed
        assert Path(record["file"]).read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf8_gets_no_warning(office, encoding):
    agent = office.agent("cx1")
    assert "UTF-8" not in send(office, "cx1", (TEXT + "\ufffd").encode(encoding)) + agent.read()


def test_the_path_of_a_backlogs_file_is_defused(tmp_path, monkeypatch):
    with closing(Office(tmp_path / "me @work $home", monkeypatch)) as office:
        agent = office.agent("cx1")
        for _ in range(7):
            office.send("cx1", "word " * 130 + "end")
        line = agent.read()
    assert not set(line) & set("@$")
    assert "[user] word" in Path(json.loads(re.search(r'they are in (".*")', line)[1])).read_text()
