"""`rsup resume`: the same folder, arguments, conversation, name and mail."""

import os
import shutil
import signal

import psutil

from tests.support.team import RSUP, until


def test_an_agent_comes_back_whole_in_this_terminal(team):
    (folder := team.project / "deep").mkdir()
    agent = team.start("--name", "scribe", arguments=["--no-reports", "{say remember me}"], detached=True, cwd=folder)
    agent.wait(lambda: agent.events("reply") and agent.status().tokens)
    assert "it is running; use `rsup attach`" in team.run("resume", "scribe").stderr
    team.ok("stop", "scribe")
    team.message("scribe", "while you were away")
    terminal = team.terminal(RSUP, "resume", "scribe", cwd=team.root)
    assert agent.wait_prompts(2) == ["{say remember me}", "[user] while you were away"]
    terminal.wait("● remember me")
    again = agent.events("start")[1]
    assert "--no-reports" in again["arguments"] and psutil.Process(again["pid"]).cwd() == str(folder)
    assert agent.run("rsup peers --json")["stdout"].count('"self": true') == 1


def test_after_a_reboot_all_come_back_that_can(team):
    assert team.run("resume", "--all").stderr == "No agent has exited.\n"
    (doomed := team.root / "doomed").mkdir()
    team.ok("run", "-d", "cat", cwd=doomed)
    agents = [team.start(detached=True) for _ in range(2)]
    assert team.ok("message", "st1", "--wait", "{say remember me}") == "remember me\n"
    waiting = team.message("st1", "--schedule", "1h", "later")
    for peer in team.json("peers"):
        os.kill(peer["supervisor_pid"], signal.SIGKILL)
    until(lambda: not team.running())
    shutil.rmtree(doomed)
    done = team.run("resume", "--all")
    assert (done.returncode, done.stdout) == (1, "st1\nst2\n")
    assert done.stderr == f"rsup: cannot resume ca1: its folder {doomed} is gone\n"
    team.ok("message", "steer", waiting["message_id"])
    assert agents[0].wait_prompts(2)[1] == "[user] later"
    agents[1].wait_state("idle")
    assert ["● remember me" in team.ok("capture", agent.name) for agent in agents] == [True, False]
