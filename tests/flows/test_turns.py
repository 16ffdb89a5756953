"""Whose reply a waiter gets, and what `rsup logs` keeps."""

import os
import signal

import pytest

from rsup.config import paths
from tests.support.team import PATIENCE, is_stopped


def logged(team):
    return [(turn["prompt"], turn["reply"]) for turn in team.json("logs", "st1")]


def start_unseen(team, *arguments):
    """An agent that looks idle while it works, as Claude Code does in a turn that ends before its next frame."""
    profile = paths.profile_files()["standin"][0].read_text()
    (team.home / "profiles").mkdir()
    blind = profile.replace("footer = 'Working…'", "footer = 'never'").replace("'ready'", "'ready|Working…'")
    (team.home / "profiles" / "standin.toml").write_text(blind)
    return team.start(arguments=["--no-reports", *arguments])


def test_each_waiter_gets_its_own_reply_without_sitting_through_later_turns(team):
    agent, first, last = team.start(), team.path("first"), team.path("last")
    with team.popen("message", "st1", "--wait", f"{{hold {first}}} {{say one}}") as asker:
        agent.wait_state("working")
        with team.popen("message", "st1", "--wait", "--steer", "{say two}") as steerer:
            agent.wait_prompts(2)
            agent.terminal.type(f"\x1b[200~{{hold {last}}} {{say three}}\x1b[201~\r")
            agent.wait_prompts(3)
            first.touch()
            try:
                assert [each.communicate(timeout=PATIENCE)[0] for each in (asker, steerer)] == ["one\n", "two\n"]
            finally:
                last.touch()
    agent.wait(lambda: logged(team) == list(zip(agent.prompts(), ["one", "two", "three"], strict=True)))


def test_a_waiter_gets_its_reply_although_the_supervisor_stalls_at_enter(team):
    agent = team.start(env={"RSUP_STOP_AT": "entered"})
    supervisor = agent.peer()["supervisor_pid"]
    with team.popen("message", "st1", "--wait", "{sleep 1} {say mine}") as asker:
        agent.wait(lambda: is_stopped(supervisor) and agent.events("reply"))
        os.kill(supervisor, signal.SIGCONT)
        assert asker.communicate(timeout=PATIENCE)[0] == "mine\n"
    assert logged(team) == [("[user] {sleep 1} {say mine}", "mine")]


@pytest.mark.parametrize("queued", [False, True])
def test_the_sender_is_told_if_the_agent_forgets_a_stopped_prompt(team, queued):
    team.override_profile("standin", "[typing]\nforgets_stopped = true")
    agent = team.start()
    assert team.ok("message", "st1", "--wait", "finished") == "ack\n"
    stopped = team.message("st1", "{sleep 600}")["message_id"]
    team.wait_status(stopped, "delivered")
    agent.wait_state("working")
    if queued:
        team.wait_status(team.message("st1", "--steer", "runs afterwards")["message_id"], "delivered")
    assert team.ok("message", "st1", "--interrupt", "--wait", "{say over}") == "over\n"
    [notice] = agent.wait(lambda: team.json("inbox"))
    assert "forgotten" in notice["text"] and f"rsup message requeue {stopped}" in notice["text"]


def test_a_turn_that_neither_the_screen_nor_a_report_shows_is_logged_once(team):
    agent = start_unseen(team, "{say zero}")
    expected = [("{say zero}", "zero")]
    for prompt in ("{say same}", "{say same}", "{sleep 1} {say same}"):
        agent.wait(lambda: logged(team) == expected)
        agent.terminal.type(f"\x1b[200~{prompt}\x1b[201~\r")
        expected.append((prompt, "same"))
    agent.wait(lambda: logged(team) == expected)
    assert team.ok("message", "st1", "--wait", "{say mine}") == "mine\n"
    assert logged(team) == [*expected, ("[user] {say mine}", "mine")]


def test_a_message_waits_out_a_slow_start_and_a_command_takes_no_reply_from_the_screen(team):
    agent = start_unseen(team)
    assert team.ok("message", "st1", "--wait", "{sleep 4.5} {say late}") == "late\n"
    team.ok("send", "st1", "/model")
    agent.wait_state("prompt")
    agent.terminal.type("\r")
    assert team.ok("message", "st1", "--wait", "{say quick}") == "quick\n"
    assert [reply for _, reply in logged(team)] == ["late", "", "quick"]
