"""What the latest release left behind works with this version: its files, and its supervisors that still run."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from rsup.config import profile
from rsup.supervisor.store.schema import FORMAT
from tests.support.team import RSUP, STANDIN, StandIn, ended, is_gone, is_stopped, until

LONG = "first line\n" + "word " * 500


class Released:
    """The release's `rsup`. It must come first, since it refuses a store that this version has migrated."""

    def __init__(self, team, folder):
        self.team, self.env = team, {"PYTHONPATH": str(folder)}
        standin = team.root / "bin" / STANDIN  # so that what an agent runs is this version, as after an upgrade
        standin.write_text(standin.read_text().replace("exec", "unset PYTHONPATH; exec"))

    def ok(self, *words):
        return self.team.ok(*words, env=self.env)

    def json(self, *words):
        return self.team.json(*words, env=self.env)

    def start(self, **env):
        log = self.team.path("log.jsonl")
        name = self.team.ok("run", "-d", STANDIN, "--log", log, env=self.env | env).strip()
        self.ok("wait", name, "--until", "idle")
        return StandIn(self.team, name, None, log)


@pytest.fixture
def old(team, release):
    return Released(team, release)


def format_of(team):
    with closing(sqlite3.connect(team.roster.store)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def is_within(old, new):
    """Whether the JSON value `new` is `old`, with at most some fields added."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_its_store_settings_and_profiles_open_whole_and_their_mail_goes_in(team, old):
    team.override_profile("standin", 'prefix = "my"\n[typing]\npaste_limit = 900\n')
    old.ok("config", "set", "limits.exchange", "7")
    agent, crashed = old.start(), old.start(RSUP_STOP_AT="claimed")
    old.ok("message", "my1", "--wait", LONG + "{say read}")
    thread = old.json("thread", "create", "plan", "--with", "my1")["thread_id"]
    old.ok("stop", "my1")
    old.ok("message", "--thread", thread, "queued")
    old.ok("message", "my1", LONG)
    [scheduled] = old.json("message", "my1", "--schedule", "1h", "scheduled")
    old.ok("message", "user", "unread")
    looks = [("message", "list", "--all"), ("logs", "my1"), ("thread", "show", thread), ("config", "show")]
    before = [old.json(*words) for words in looks]
    [supervisor] = [row["supervisor_pid"] for row in old.json("peers") if row["name"] == "my2"]
    old.ok("message", "my2", "claimed")
    until(lambda: is_stopped(supervisor))
    os.kill(supervisor, signal.SIGKILL)
    until(lambda: is_gone(supervisor))
    assert format_of(team) == 1

    after = [team.json(*words) for words in looks]
    assert after[0].pop()["text"] == "claimed"
    assert is_within(before, after) and format_of(team) == FORMAT
    assert Path(after[0][0]["file"]).read_text() == LONG + "{say read}"
    assert "unread" in [message["text"] for message in team.json("inbox")]
    assert team.ok("resume", "--all").split() == ["my1", "my2"]
    assert crashed.wait_prompts(1) == ["[user] claimed"]
    backlog = agent.wait_prompts(2)[1]
    assert backlog.startswith(f"[user] (thread {thread}) queued [user] first line")
    assert Path(backlog.split()[-1]).read_text() == LONG
    assert "--resume" in agent.events("start")[1]["arguments"]
    team.ok("message", "edit", scheduled["message_id"], "--no-schedule")
    assert agent.wait_prompts(3)[2:] == ["[user] scheduled"]


def test_each_of_its_profiles_loads_as_the_users_own(release, tmp_path, monkeypatch):
    monkeypatch.setenv("RSUP_HOME", str(tmp_path))
    (tmp_path / "profiles").mkdir()
    files = list((release / "rsup" / "config" / "profiles").glob("*.toml"))
    for file in files:
        for kind in (file.stem, f"my-{file.stem}"):  # over the bundled profile, and alone
            (tmp_path / "profiles" / f"{kind}.toml").write_text(file.read_text())
            assert profile.load(kind).screen.rules
    assert len(files) == 5


def test_its_running_supervisor_serves_this_version_on_a_migrated_store(team, old):
    elder = old.start()
    assert format_of(team) == 1
    peer, younger = elder.peer(), team.start(detached=True)
    assert format_of(team) == FORMAT
    assert "PYTHONPATH" in psutil.Process(peer["supervisor_pid"]).environ()
    assert (peer["state"], peer["answering"]) == ("idle", True)

    assert team.ok("message", "st1", "--wait", "{say hello}") == "hello\n"
    for condition in (["--after", "st2"], ["--when", "st2 idle 0.1s"]):
        team.wait_status(team.message("st1", *condition, "on a condition")["message_id"], "delivered")
    assert younger.run("rsup message st1 --wait '{say to the new}'")["stdout"] == "to the new\n"
    own = elder.run(
        """set -e
        rsup peers --json
        rsup message st2 --wait '{say to the old}'
        rsup reply again
        for words in peers inbox 'message list' status asks 'logs st2' 'capture st2' 'explain st2' threads events audit
        do rsup $words >/dev/null; done"""
    )
    assert own["code"] == 0, own["stderr"]
    listed, reply, *_ = own["stdout"].splitlines()
    assert ([row["name"] for row in json.loads(listed) if row["self"]], reply) == (["st1"], "to the old")
    assert younger.wait_prompts(3)[2] == "[#st1] again"

    elder.wait_free()
    elder.send("{ask}")
    elder.wait_state("prompt")
    assert "1. Yes" in team.ok("asks")
    team.ok("answer", "st1", "1")
    elder.wait_state("idle")
    terminal = team.terminal(RSUP, "attach", "st1")
    terminal.wait("ready")
    terminal.type("{say attached}\r")
    terminal.wait("● attached")
    terminal.type("\x1cd")
    assert ended(terminal) == (0, None)
    for words in (["status"], ["explain", "st1"], ["capture", "st1"], ["logs", "st1"]):
        team.ok(*words)

    assert team.ok("stop", "st1") == "st1 stopped\n"
    assert is_gone(peer["supervisor_pid"])
    team.ok("resume", "-d", "st1")
    assert team.ok("message", "st1", "--wait", "{say back}") == "back\n"
    assert "● attached" in team.ok("capture", "st1")


def test_its_running_supervisor_is_seen_and_stopped_without_its_folder(team, old):
    peer = old.start().peer()
    shutil.rmtree(team.roster.folder)
    assert "it is running" in team.run("resume", "st1").stderr
    assert team.ok("stop", "--all") == "st1 stopped\n"
    assert is_gone(peer["pid"])
