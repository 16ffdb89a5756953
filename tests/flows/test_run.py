"""`rsup run`: the agent behaves as it does alone, and the shell gets a clean terminal."""

import os
import signal
import sys
import termios

import psutil
import pytest

from rsup.vt.modes import Modes
from tests.support.team import RSUP, STANDIN, ended, is_gone, is_stopped, replayed, until

RAW = "import os, sys, tty; tty.setraw(0); os.write(1, b'ready\\r\\n'); "


def run_python(team, code, *arguments, **options):
    return team.terminal(RSUP, "run", sys.executable, "-c", code, *arguments, **options)


def modes_of(terminal):
    return replayed(terminal).modes


def is_suspended(shell, client):
    return is_stopped(client) and os.tcgetpgrp(shell.child.fd) != client


def in_shell(team):
    """A stand-in that was started from an interactive shell, and that shell's terminal."""
    shell = team.terminal("/bin/sh", "-i", env={"PS1": "prompt$ "})
    shell.wait("prompt")
    cooked = termios.tcgetattr(shell.child.fd)
    shell.type(f"rsup run {STANDIN}\r")
    shell.wait("stand-in · ready")
    until(lambda: team.status_of("st1").state == "idle")
    [peer] = team.json("peers")
    return shell, peer, lambda: modes_of(shell).undo() == b"" and termios.tcgetattr(shell.child.fd) == cooked


def test_every_byte_of_output_arrives_unchanged(team):
    data = bytes(range(256)) * 2000 + b"\x18end"
    (file := team.path("output")).write_bytes(data)
    terminal = run_python(team, RAW + "sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())", file)
    assert ended(terminal) == (0, None)
    assert terminal.raw.startswith(b"ready\r\n" + data)


def test_every_key_arrives_unchanged(team):
    keys = "a#b\x03\x1a\x1b[13;2u\x1b[<0;5;6M\x1b[200~# é\r\x1b[201~\x1b[I" + "long paste " * 30_000
    code = RAW + "open(sys.argv[1], 'wb').write(sys.stdin.buffer.read(int(sys.argv[2])))"
    terminal = run_python(team, code, file := team.path("keys"), len(keys.encode()))
    terminal.wait("ready")
    terminal.type(keys)
    ended(terminal)
    assert file.read_bytes() == keys.encode()


def test_a_program_that_cleans_up_gets_no_byte_added(team):
    terminal = team.terminal(RSUP, "run", "printf", r"\033[?1049h\033[31mx\033[0m\033[?1049l")
    assert ended(terminal) == (0, None)
    assert terminal.raw == b"\x1b[?1049h\x1b[31mx\x1b[0m\x1b[?1049l"


def test_all_that_follows_the_command_is_the_agents(team):
    words = ["--name", "x", "--help", "-d", "--", "a b", ""]
    terminal = run_python(team, "import sys; print(sys.argv[1:])", *words)
    terminal.wait(lambda: repr(words) in terminal.text())


@pytest.mark.parametrize(
    ("script", "ending"), [("exit 7", (7, None)), ("kill -TERM $$", (None, 15)), ("kill -9 $$", (None, 9))]
)
def test_rsup_ends_as_the_agent_did(team, script, ending):
    assert ended(team.terminal(RSUP, "run", "sh", "-c", script)) == ending


def test_ctrl_c_interrupts_a_program_that_leaves_it_to_the_terminal(team):
    terminal = team.terminal(RSUP, "run", "sh", "-c", "echo ready; exec sleep 60")
    terminal.wait("ready")
    terminal.type("\x03")
    assert ended(terminal) == (None, signal.SIGINT)


def test_the_agent_inherits_no_ignored_signal(team):
    terminal = team.terminal(RSUP, "run", "sh", "-c", "(yes; echo status $? >&2) | head -1")
    terminal.wait("status 141")


def test_redirections_reach_the_agent(team):
    terminal = team.terminal("/bin/bash", "-c", "rsup run sh -c 'cat $0; echo oops >&2' <(echo piped) 2>errors")
    assert ended(terminal) == (0, None)
    terminal.wait("piped")
    assert (team.project / "errors").read_text() == "oops\n"


def test_a_resize_reaches_the_agent(team):
    terminal = team.terminal(RSUP, "run", "sh", "-c", "stty size; while read _; do stty size; done")
    terminal.wait("30 100")
    terminal.resize(20, 70)
    terminal.wait(lambda: terminal.type("\r") or "20 70" in terminal.text())


def test_without_a_terminal_it_simply_runs(team):
    done = team.run("run", "sh", "-c", "cat; exit 3", stdin="through")
    assert (done.returncode, done.stdout, done.stderr, team.json("peers")) == (3, "through", "", [])
    assert "unsupervised, without --name, --role; use -d" in team.run("run", "--name=x", "--role=y", "true").stderr


def test_a_missing_command_exits_127(team):
    done = team.run("run", "-d", "no-such-agent")
    assert (done.returncode, done.stderr) == (127, "rsup: no-such-agent: command not found\n")


@pytest.mark.parametrize("victim", ["pid", "supervisor_pid", "client"])
def test_kill_9_leaves_the_shell_a_clean_terminal(team, victim):
    shell, peer, is_clean = in_shell(team)
    assert not is_clean()
    os.kill(peer.get(victim) or os.tcgetpgrp(shell.child.fd), signal.SIGKILL)
    until(is_clean, explain=lambda: repr(modes_of(shell)))
    until(lambda: is_gone(peer["pid"]) and team.status_of("st1").state == "exited")


@pytest.mark.parametrize("how", ["ctrl-z", "sigstop"])
def test_suspending_cleans_up_holds_mail_and_fg_restores(team, how):
    shell, peer, is_clean = in_shell(team)
    before, client = modes_of(shell), os.tcgetpgrp(shell.child.fd)
    shell.type("\x1a") if how == "ctrl-z" else os.kill(peer["pid"], signal.SIGSTOP)
    until(lambda: is_suspended(shell, client) and is_clean())
    receipt = team.message("st1", "later")
    assert (receipt["status"], receipt["reason"]) == ("queued", "shell: the agent is suspended")
    shell.type("fg\r")
    team.wait_status(receipt["message_id"], "delivered")
    shell.wait(r"> \[user\] later")
    assert modes_of(shell).undo() == before.undo() != Modes().undo()


def test_an_agent_that_is_continued_from_outside_gets_its_mail(team):
    agent = team.start(detached=True)
    pid = agent.peer()["pid"]
    os.kill(pid, signal.SIGSTOP)
    agent.wait_state("shell")
    team.message("st1", "later")
    for number in (signal.SIGCONT, signal.SIGWINCH):  # an agent repaints as it continues
        os.kill(pid, number)
    assert agent.wait_prompts(1) == ["[user] later"]


def test_a_caller_that_gave_up_leaves_no_fault(team):
    agent = team.start(detached=True)
    supervisor = agent.peer()["supervisor_pid"]
    team.freeze(supervisor)
    assert not agent.status().answering
    os.kill(supervisor, signal.SIGCONT)
    agent.wait_state("idle")
    assert agent.status().fault == ""


def test_closing_the_terminal_ends_even_an_agent_that_ignores_it(team):
    terminal = team.terminal(RSUP, "run", "sh", "-c", "trap '' HUP; echo ready; exec sleep 60")
    terminal.wait("ready")
    [peer] = team.json("peers")
    terminal.hang_up()
    until(lambda: is_gone(peer["pid"]) and is_gone(peer["supervisor_pid"]))


def test_twenty_agents_at_once_get_twenty_names(team):
    starts = [team.popen("run", "-d", "sleep", "100") for _ in range(20)]
    assert sorted(start.communicate()[0] for start in starts) == sorted(f"sl{number}\n" for number in range(1, 21))


def test_a_name_is_refused_if_taken_reserved_or_odd(team):
    assert team.ok("run", "-d", "--name", "Reviewer", "sleep", "100") == "reviewer\n"
    codes = {
        name: team.run("run", "-d", "--name", name, "true").returncode for name in ("reviewer", "all", "codex", "a b")
    }
    assert codes == {"reviewer": 1, "all": 2, "codex": 2, "a b": 2}


def test_a_long_home_path_does_not_overflow_the_socket_address(team):
    home = {"RSUP_DB": str(team.home / ("long" * 40) / "rsup.db")}
    team.ok("run", "-d", STANDIN, env=home)
    team.ok("wait", "st1", "--until", "idle", env=home)
    assert team.ok("message", "st1", "--wait", "{say hello}", env=home) == "hello\n"


def test_a_recording_replays_to_the_same_state(team):
    agent = team.start("--record", cast := team.path("run.cast"))
    agent.terminal.type("half a thought")
    agent.terminal.wait("half a thought")
    os.kill(agent.peer()["pid"], signal.SIGKILL)
    ended(agent.terminal)
    recorded = cast.read_text()
    for label, code in (("idle+draft", 0), ("idle", 1)):
        cast.write_text(f'{recorded}[999, "m", "{label}"]\n')
        assert team.run("profile", "test", "standin", cast).returncode == code


def test_a_detached_agent_that_fails_to_start_leaves_its_error(team):
    assert team.run("run", "-d", "sh", "-c", "echo no such flag; exit 2").returncode == 1
    assert "exited with status 2: no such flag" in team.ok("events")


def test_kill_ends_a_suspended_job(team):
    shell, peer, is_clean = in_shell(team)
    client = os.tcgetpgrp(shell.child.fd)
    shell.type("\x1a")
    until(lambda: is_suspended(shell, client) and is_clean())
    for number in (signal.SIGTERM, signal.SIGCONT):  # as `kill %1` does
        os.killpg(client, number)
    until(lambda: is_gone(peer["pid"]) and is_gone(client))


def test_killing_a_launcher_ends_the_agent_that_it_started(team):
    terminal = team.terminal(RSUP, "run", "sh", "-c", "sleep 100 & echo child $!; wait")
    terminal.wait(r"child \d+")
    os.kill(team.json("peers")[0]["pid"], signal.SIGKILL)
    until(lambda: is_gone(int(terminal.text().split()[1])))


def test_an_agent_killed_under_an_inner_shell_leaves_it_a_clean_terminal(team):
    terminal = team.terminal(RSUP, "run", "--name", "desk", "sh", "-i")
    team.newcomer(set(), terminal)
    terminal.type(f"{STANDIN}\r")
    until(lambda: team.status_of("desk").state == "idle" and modes_of(terminal).alternate_screen)
    psutil.Process(team.json("peers")[0]["pid"]).children()[0].kill()
    until(lambda: not modes_of(terminal).left_on_by_program and not modes_of(terminal).alternate_keyboard[-1])
