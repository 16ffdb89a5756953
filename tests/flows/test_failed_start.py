"""An agent that fails as it starts does not pass for started, and its last screen can be read."""

import subprocess

import pytest

from tests.support.team import REAL_KINDS, RSUP, STANDIN


def test_a_detached_start_fails_with_the_agents_own_words_even_those_that_scrolled_away(team):
    done = team.run("run", "-d", "sh", "-c", "echo no such flag; seq 100; exit 3")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("rsup: the agent exited with status 3, and said:\nno such flag\n1\n")
    assert team.ok("run", "-d", "--name", "brief", "true") == "brief\n"


def test_a_resume_that_fails_says_so(team):
    agent = team.start(detached=True)
    team.ok("message", "st1", "--wait", "hello")
    team.ok("stop", "st1")
    for conversation in team.home.glob("conversations/*"):
        conversation.unlink()
    done = team.run("resume", "--all")
    assert (done.returncode, done.stdout) == (1, "") and "no conversation" in done.stderr
    agent.wait_state("exited")


def test_an_exited_agents_last_screen_is_shown(team):
    words = "unrecognized arguments: --modle"
    assert words in team.run("run", "-d", STANDIN, "--modle", "opus").stderr
    assert words in team.ok("capture", "st1") and words in team.ok("capture", "st1", "--lines", "2")
    explained = team.json("explain", "st1")
    assert words in "".join(explained["screen"]) and "status 2" in explained["evidence"][0]


@pytest.mark.real
@pytest.mark.parametrize("kind", REAL_KINDS)
def test_a_real_agent_that_refuses_a_flag_is_quoted(team, kind):
    box = team.sandbox(kind)
    argv = [RSUP, "run", "-d", kind, "--modle", "opus"]
    done = subprocess.run(argv, env=box.env, cwd=box.project, capture_output=True, text=True)
    assert done.returncode == 1 and ("--help" if kind == "opencode" else "modle") in done.stderr, done.stderr
