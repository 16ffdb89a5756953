"""`rsup run bash`: rsup follows the foreground process, and never types into the shell."""

import os
import shutil
import signal

import psutil
import pytest

from tests.support.team import RSUP, STANDIN, Real, StandIn, is_asleep, is_stopped, until

SHELLS = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"]}


def start_shell(team, shell="bash", **options):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    before = team.running()
    terminal = team.terminal(RSUP, "run", "--name", "desk", shell, *SHELLS[shell], **options)
    desk = StandIn(team, team.newcomer(before, terminal), terminal, team.path("log"))
    wait_for(desk, f"{shell} is at its prompt")
    return desk


def wait_for(desk, detail):
    desk.wait(lambda: desk.status().state == "shell" and desk.status().detail == detail)


@pytest.mark.parametrize("shell", SHELLS)
def test_mail_waits_at_the_prompt_and_goes_in_once_an_agent_starts(team, shell):
    desk = start_shell(team, shell)
    receipt = team.message("desk", "touch pwned", "--force")
    assert (receipt["status"], receipt["reason"]) == ("queued", f"shell: {shell} is at its prompt")
    (wrapper := team.path("wrapper")).write_text(f"#!/bin/sh\n{STANDIN} --log {desk.log}\necho bye\n")
    wrapper.chmod(0o755)
    desk.terminal.type(f"{wrapper}\r")
    assert desk.wait_prompts(1) == ["[user] touch pwned"]
    desk.wait(lambda: desk.peer()["kind"] == "standin")
    desk.wait_free()
    desk.terminal.type("\x04")
    wait_for(desk, f"{shell} is at its prompt")


def test_an_editor_or_a_pager_is_the_shell_even_if_it_shows_a_report(team):
    desk = start_shell(team)
    for program in ("less", "vim"):
        (team.root / "bin" / program).symlink_to(shutil.which("sleep"))
        desk.terminal.type(f"printf '\\033]7501;state=idle\\007'; {program} 100\r")
        desk.wait(lambda: team.json("explain", "desk")["evidence"] == [f"{program} has the keyboard"])
        desk.terminal.type("\x03")
        wait_for(desk, "bash is at its prompt")


def test_an_agent_comes_back_from_ctrl_z_inside_the_shell(team):
    desk = start_shell(team)
    desk.terminal.type(f"{STANDIN} --log {desk.log}\r")
    desk.wait_state("idle")
    desk.terminal.type("\x1a")
    wait_for(desk, "bash is at its prompt")
    team.message("desk", "hello")
    desk.terminal.type("fg\r")
    assert desk.wait_prompts(1) == ["[user] hello"]


def test_a_command_at_the_prompt_is_the_users_and_the_agents_is_the_agents(team):
    other, desk = team.start(detached=True), start_shell(team)
    desk.terminal.type(f"echo one | rsup message st1 --stdin; {STANDIN} --log {desk.log}\r")
    assert other.wait_prompts(1) == ["[user] one"]
    desk.wait_state("idle")
    desk.run("rsup message st1 two")
    assert other.wait_prompts(2)[1] == "[#desk] two"


@pytest.mark.parametrize("step", ["claimed", "pasted", "sent"])
def test_an_agent_that_dies_in_mid_delivery_leaves_no_line_to_the_shell(team, step):
    desk = start_shell(team, env={"RSUP_STOP_AT": step})
    desk.terminal.type(f"{STANDIN} --log {desk.log}\r")
    desk.wait_free()
    peer = desk.peer()
    [agent] = psutil.Process(peer["pid"]).children()
    sender = team.popen("message", "desk", "; touch pwned")
    until(lambda: is_stopped(peer["supervisor_pid"]))
    agent.kill()
    until(lambda: not agent.is_running() and is_asleep(peer["pid"]))  # the shell has reaped it, and reads keys
    os.kill(peer["supervisor_pid"], signal.SIGCONT)
    wait_for(desk, "bash is at its prompt")
    team.wait_status(sender.communicate()[0].split()[0], "queued")
    desk.terminal.type("touch done\r")
    desk.wait((team.project / "done").exists)
    assert not list(team.project.glob("pwned*"))  # a line that was left would run as `touch pwnedtouch done`


@pytest.mark.real
def test_codex_started_at_the_prompt_knows_its_name_and_answers_from_its_sandbox(team):
    box = team.sandbox("codex")
    terminal = box.start([RSUP, "run", "--name", "desk", "bash", "--norc"])
    desk = Real(team, team.newcomer(set(), terminal), terminal, box)
    terminal.type("codex\r")
    pal = team.start("--name", "pal", detached=True, cwd=box.project)
    team.message("desk", "{run rsup message pal hello}", cwd=box.project)
    desk.wait(lambda: pal.prompts() or desk.model.results() or desk.status().state == "prompt")
    assert desk.status().state != "prompt"
    assert pal.wait_prompts(1) == ["[#desk] hello"]
    assert desk.model.instructions().count("You are desk, one of") == 1
