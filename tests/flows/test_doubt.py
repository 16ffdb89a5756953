"""Where rsup cannot be sure what is on the screen, or who reads the keys, it neither types, erases nor repeats."""

import os
import signal
import sys

import pytest

from tests.support.team import RSUP, is_stopped, terminal_of, until

FAULTY = """
from rsup.vt.parse import Parser
feed = Parser.feed
def once(self, data):
    if b"boom" in data:
        Parser.feed = feed
        raise RuntimeError("injected")
    feed(self, data)
Parser.feed = once
from rsup.supervisor.cli.main import main
main()
"""


def test_a_paste_that_the_user_submits_unseen_is_not_typed_again(team):
    agent = team.start(arguments=["--no-reports"], env={"RSUP_STOP_AT": "sent"})
    peer = agent.peer()
    terminal = terminal_of(peer["pid"])
    sender = team.popen("message", "st1", "once")
    until(lambda: is_stopped(peer["supervisor_pid"]))
    with open(terminal, "w") as screen:
        screen.write("\x1b[2J")
    os.kill(peer["supervisor_pid"], signal.SIGCONT)
    message_id = sender.communicate()[0].split()[0]
    agent.wait(lambda: "Enter was not pressed" in team.record(message_id).reason)
    agent.terminal.type("\r")
    team.wait_status(message_id, "timed_out")
    assert agent.prompts() == ["[user] once"]


@pytest.mark.faults
def test_a_fault_in_the_screen_model_is_logged_hides_no_draft_and_clears_after_the_repaint(team):
    terminal = team.terminal(sys.executable, "-c", FAULTY, "run", "rsup-standin")
    team.newcomer(set(), terminal)
    until(lambda: team.status_of("st1").state == "idle")
    terminal.type("boom")
    until(lambda: team.json("explain", "st1")["composer"] == "boom")
    assert team.message("st1", "hello")["status"] == "queued"
    assert "injected" in team.faults() and not team.status_of("st1").fault


def test_a_report_does_not_outlast_the_program_that_sent_it(team):
    program = """print("\\x1b]7501;state=idle\\x07"); input()"""
    script = '"$0" -c "$1"; echo Delete everything?; read answer'
    terminal = team.terminal(RSUP, "run", "--name", "tool", "sh", "-c", script, sys.executable, program)
    team.newcomer(set(), terminal)
    until(lambda: team.status_of("tool").state == "idle")
    terminal.type("\r")
    terminal.wait("Delete everything")
    until(lambda: team.status_of("tool").state == "unknown")
    assert team.message("tool", "yes")["status"] == "queued"


def test_text_forced_into_a_dialog_is_not_called_delivered(team):
    agent = team.start()
    agent.send("{ask}")
    agent.wait_state("prompt")
    team.run("message", "st1", "--force", "regardless")
    until(lambda: team.json("message", "list")[-1]["status"] == "timed_out")
    assert agent.wait(agent.answers) == ["Yes"]


def test_a_command_waits_for_rest_where_the_agent_would_refuse_it(team):
    team.override_profile("standin", "[typing]\ncommands_need_rest = true")
    agent = team.start()
    release = agent.hold()
    command = team.json("send", "st1", "/compact")["message_id"]
    team.ok("send", "st1", "see @plan.md")
    assert agent.wait_prompts(2)[1] == "see @plan.md " and team.record(command).status == "queued"
    release()
    team.wait_status(command, "delivered")
