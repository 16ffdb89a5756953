"""Delegating to each real agent, and what `rsup top` and `rsup capture` then show of it."""

import json

import pytest

from tests.support.prompts import ASKS
from tests.support.team import REAL_ARGUMENTS, RSUP, Real

pytestmark = [pytest.mark.real, pytest.mark.full]

FIRST_PROMPT = {"claude": ["--"], "codex": [], "gemini": ["-i"], "opencode": ["--prompt"]}


def start_detached(team, sandbox, name, *command):
    started = team.run("run", "-d", "--name", name, *command, env=sandbox.env, cwd=sandbox.project)
    assert started.returncode == 0, started.stderr
    return Real(team, name, None, sandbox)


@pytest.mark.parametrize("kind", FIRST_PROMPT)
def test_work_is_delegated_collected_and_waited_for(team, kind):
    sandbox, helper = team.sandbox(kind), team.start("--name", "helper", detached=True)
    first = [*FIRST_PROMPT[kind], "{sleep 1}{say first}"]
    agent = start_detached(team, sandbox, "coder", kind, *REAL_ARGUMENTS.get(kind, []), *first)
    assert team.ok("wait", "coder", "--until", "done") == "coder is done\n"
    assert [turn["reply"] for turn in team.json("logs", "coder")] == ["first"]

    # The model delegates, and the reply comes back to it as mail.
    asked = team.message("coder", "--report", "{run rsup message helper --report work}{tokens 50000}")["message_id"]
    team.ok("wait", "coder", "helper", "--until", "done")
    assert helper.prompts() == ["[#coder] (your final answer is sent back) work"]
    assert agent.prompts()[-1].startswith("[#helper] (reply to msg_")
    reply = team.ok("message", "wait", asked)
    assert "helper" in reply and [mail["text"].strip() for mail in team.json("inbox")] == [reply.strip()]
    assert team.json("logs", "coder")[1]["message_ids"] == [asked]

    waiting = team.popen(
        "message", "coder", "--after", "helper", "--wait", "--json", ASKS.get(kind, "{run touch asked}")
    )
    assert any("rsup answer coder" in line for line in waiting.stderr)
    top = team.terminal(RSUP, "top", rows=24, cols=80)
    top.wait(r"! coder .*prompt .*\d+[%k] ", agent.patience)
    team.ok("answer", "coder", "1")
    assert json.loads(waiting.communicate()[0])["coder"]["status"] == "completed"


def test_a_message_that_creates_its_agent_gets_the_reply(team):
    sandbox = team.sandbox("codex")
    words = ("message", "--create", "codex", "--wait", "{say made}")
    assert team.ok(*words, env=sandbox.env, cwd=sandbox.project) == "made\n"


@pytest.mark.parametrize("command", [["gemini"], ["codex", "--no-alt-screen"]], ids=["gemini", "codex"])
def test_what_scrolled_away_is_captured(team, command):
    start_detached(team, team.sandbox(command[0]), "coder", *command)
    team.ok("message", "coder", "--wait", "{say row}{repeat 150}")
    team.ok("wait", "coder", "--until", "done")
    assert team.ok("capture", "coder").count(" row") < 40
    assert team.ok("capture", "coder", "--lines", "1000").count(" row") in range(150, 153)


def test_a_slip_in_a_name_and_a_draft_that_holds_mail_are_pointed_out(team):
    helper = team.start("--name", "coder", detached=True)
    agent = team.start_real("claude")
    agent.terminal.type("#codr hello\r")
    agent.terminal.wait("did you mean coder")
    agent.terminal.type("\t\r")
    assert helper.wait_prompts(1) == ["[#cc1] hello"] and agent.prompts() == []

    agent.terminal.type("a draft")
    agent.wait_state("idle+draft")
    team.message("cc1", "held")
    top = team.terminal(RSUP, "top", rows=24, cols=80)
    top.wait(r"1 needs you(?s:.*)^> ! cc1 .*draft", agent.patience)
