"""Views, hooks and settings under which mail could go astray, with typing alone and with the agent's own route."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support.setups import LOW, SETUPS, Setup, claude_keys, gemini_keys, start

pytestmark = [pytest.mark.real, pytest.mark.full, pytest.mark.timeout(420)]

each_route = pytest.mark.parametrize("route", ["typed", "auto"])
DOWN, UP, ALT_RIGHT, ALT_LEFT = "\x1b[B", "\x1b[A", "\x1b[1;3C", "\x1b[1;3D"
# A prompt that starts a subagent; keys that open its view, each with what it shows; and those that lead back.
SUBAGENTS = {
    "claude": (
        r"""{tool Agent description=look 'prompt="subjob \u007bsleep 300\u007d"' run_in_background=true}""",
        [
            (DOWN, "❯ ● main"),
            (DOWN, "❯ ◯ general"),
            ("\r", "Message @"),
            ("\x1b[200~z\x1b[201~", "❯.z"),
            ("\x7f", "Message @"),
        ],
        [(DOWN, "❯ ◯ main"), ("\r", "● main"), (UP, "^  ● main")],
    ),
    "codex": (
        "{tool multi_agent_v1.spawn_agent message=subjob}",
        [(ALT_RIGHT, "^› subjob")],
        [(ALT_LEFT, r"Main\s+\[default\]")],
    ),
    "opencode": (
        "{tool task description=look prompt=subjob subagent_type=general}",
        [(f"\x18{DOWN}", "Parent up")],
        [(UP, "Build · scripted")],
    ),
}
REFUSAL = [{"hooks": [{"type": "command", "command": "if grep -q forbidden; then echo no secrets >&2; exit 2; fi"}]}]
HOOKS = {
    "claude": Setup({"hooks": {"UserPromptSubmit": REFUSAL}}),
    "codex": Setup({"hooks": {"UserPromptSubmit": REFUSAL}}, arguments=("--dangerously-bypass-hook-trust",)),
    "gemini": Setup({"hooks": {"BeforeAgent": REFUSAL}}),
}
UNSAFE = {
    "claude-keys": (Setup(files=claude_keys({"enter": "chat:newline", "cmd+enter": "chat:submit"})), "chat:submit"),
    "gemini-keys": (Setup(files=gemini_keys(("-input.submit", "enter"))), "input.submit"),
    "opencode-mini": (Setup(arguments=("--mini",)), "--mini"),
    "opencode-low": (Setup(size=LOW), "too low"),
}


def press(agent, steps):
    for key, shown in steps:
        agent.terminal.type(key)
        agent.terminal.wait(shown)


def wait_reason(team, agent, message_id, words):
    agent.wait(lambda: words in team.ok("message", "show", message_id))


@each_route
@pytest.mark.parametrize("kind", SUBAGENTS)
def test_a_subagent_whose_view_is_open_gets_no_mail(team, kind, route):
    agent, (prompt, there, back) = start(team, kind, Setup(), route), SUBAGENTS[kind]
    team.message(agent.name, f"delegate {prompt}")
    agent.wait(lambda: agent.model.results() and len(agent.prompts()) == 2)
    agent.terminal.wait("tool said")
    press(agent, there)
    sent = team.message(agent.name, "--steer", "for the main one")["message_id"]
    if route == "typed":
        wait_reason(team, agent, sent, "a subagent's view is open")
    else:
        agent.wait(lambda: team.record(sent).status != "queued" or "subagent" in team.ok("message", "show", sent))
    press(agent, back)
    team.wait_status(sent, "delivered")
    has_it = re.compile(f"for the main one|{sent}").search  # Codex's queue gives only the staged file's path
    turns = agent.wait(lambda: list(filter(has_it, map(json.dumps, agent.model.requests))))
    assert all("delegate" in text for text in turns)


@each_route
@pytest.mark.parametrize("kind", HOOKS)
def test_a_message_that_a_hook_refuses_is_not_delivered_and_the_next_one_is(team, kind, route):
    agent = start(team, kind, HOOKS[kind], route)
    for _ in range(2):  # as the first prompt, and as a later one
        assert team.run("message", agent.name, "--wait=60s", "forbidden").returncode == 1
        assert team.ok("message", agent.name, "--wait=60s", "allowed") == "ack\n"
    assert agent.prompts() == ["[user] allowed"] * 2
    assert [each["status"] for each in team.json("message", "list", "--all")].count("delivered") == 2


@pytest.mark.parametrize("name", UNSAFE)
def test_where_typing_cannot_be_safe_mail_waits_and_the_reason_names_the_setting(team, name):
    setup, named = UNSAFE[name]
    agent = start(team, name.partition("-")[0], setup, state=None)
    sent = team.message(agent.name, "hello")["message_id"]
    wait_reason(team, agent, sent, named)
    assert (team.record(sent).status, agent.prompts(), "hello" in agent.terminal.text()) == ("queued", [], False)
    if name == "claude-keys":
        (agent.sandbox.home / ".claude/keybindings.json").write_text('{"bindings": []}')
        agent.terminal.type("\x1b[F")
    elif name == "opencode-low":
        agent.terminal.resize(30, 100)
    else:
        return
    assert agent.wait_prompts(1) == ["[user] hello"]


@pytest.mark.parametrize("kind", ["claude", "codex", "gemini"])
def test_a_paste_that_shows_wrongly_is_erased_in_vims_normal_mode(team, kind):
    team.override_profile(kind, "[typing]\npaste_limit = 3000")  # so the agent folds it
    agent = start(team, kind, SETUPS[kind]["vim"])
    agent.terminal.type("\x1b")
    agent.terminal.wait(lambda: "NORMAL" in agent.terminal.text() or "INSERT" not in agent.terminal.text())
    team.wait_status(team.message(agent.name, "word " * 400 + "end")["message_id"], "errored")
    assert team.ok("message", agent.name, "--wait=60s", "short") == "ack\n"
    assert agent.prompts() == ["[user] short"]


@each_route
@pytest.mark.parametrize("kind", SETUPS)
def test_decomposed_accents_arrive_exactly_and_a_key_that_types_nothing_leaves_the_peer_line_free(team, kind, route):
    agent, body = start(team, kind, Setup(), route), "cafe\u0301 \u1112\u1161\u11ab \u212a"
    team.ok("message", agent.name, "--wait=60s", body)
    [prompt] = agent.prompts()
    assert prompt == f"[user] {body}" or Path(prompt.split()[-1]).read_text() == body

    other = team.start("--name", "other", detached=True, cwd=agent.sandbox.project)
    agent.wait_free()
    agent.terminal.type("\x1b[1;5F")
    agent.terminal.type("#other hello\r")
    assert other.wait_prompts(1) == [f"[#{agent.name}] hello"]
    assert agent.prompts() == [prompt]


@each_route
def test_claude_code_can_run_rsup_in_its_sandbox_and_keeps_the_users_settings(team, route):
    if not all(tools := [shutil.which(name) for name in ("bwrap", "socat")]):
        pytest.skip("Claude Code's sandbox needs bubblewrap and socat")
    own = {"sandbox": {"enabled": True, "failIfUnavailable": True}, "permissions": {"allow": ["Bash"]}}
    env = {"PATH": os.pathsep.join(map(os.path.dirname, tools))}
    agent = start(team, "claude", Setup(arguments=("--settings", json.dumps(own)), env=env), route)
    other = team.start("--name", "other", detached=True, cwd=agent.sandbox.project)
    team.ok("message", agent.name, "--wait=60s", "{run touch ~/outside; rsup message other hello}")
    assert "msg_" in agent.model.results()[0], agent.model.results()
    assert other.wait_prompts(1) == [f"[#{agent.name}] hello"]
    assert not (agent.sandbox.home / "outside").exists()
