"""On the real agents: rsup's additions and the user's own settings both reach the model, and the transcript is read."""

import json
import re

import pytest

from rsup.config import profile as profiles
from tests.launch.launched import DIALOG, Launched, write
from tests.support.kinds import each_kind
from tests.support.rig.sandbox import Sandbox
from tests.support.rig.script import Script

pytestmark = pytest.mark.real

FIRST = "{say a línea 😀}{repeat 200}{tokens 5000}"
# Codex asks only to leave its sandbox.
MUST_ASK = dict.fromkeys(["claude", "gemini", "opencode"], ("{run rsup peers && mkdir y}", "{run rsup inbox > y}"))
MUST_ASK["codex"] = ("{ask}",)
COMPACT = {
    "claude": ("/compact", "Compacted"),
    "codex": ("/compact", "Context compacted"),
    "gemini": ("/compress", "history compressed"),
    "opencode": ("/compact", r"Compaction · scripted · \d"),
}


# Each sets up a user who has instructions of their own and allows `touch`, and returns their arguments.
def claude_user(box):
    hook = {"hooks": [{"type": "command", "command": "echo OWN-2"}]}
    settings = {"permissions": {"allow": ["Bash(touch:*)"]}, "hooks": {"SessionStart": [hook]}}
    own = ["--append-system-prompt", "OWN-1", "--settings", write(box.root / "own.json", json.dumps(settings))]
    return ["--permission-mode", "manual", *own, "--", FIRST]


def codex_user(box):
    own = f'developer_instructions = "OWN-1"\nsandbox_workspace_write.writable_roots = ["{box.root / "own"}"]'
    write(box.home / ".codex/work.config.toml", own)
    write(box.project / "AGENTS.md", "OWN-2")
    return ["-p", "work", "-c", "model_verbosity=low", FIRST]


def gemini_user(box):
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "allow"\npriority = 100'
    write(box.home / ".gemini/policies/own.toml", f"[[rule]]\n{rule}")
    write(box.home / ".gemini/GEMINI.md", "OWN-1")
    write(box.project / "GEMINI.md", "OWN-2")
    return [FIRST]


def opencode_user(box):
    own = {"instructions": [write(box.root / "own.md", "OWN-1")], "permission": {"external_directory": "allow"}}
    box.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(
        own | {"agent": {"build": {"permission": {"bash": {"touch *": "allow"}}}}}
    )
    write(box.project / "AGENTS.md", "OWN-2")
    return ["--prompt", FIRST]


USERS = {"claude": claude_user, "codex": codex_user, "gemini": gemini_user, "opencode": opencode_user}


def settings_files(box):
    """Without what the agents add by themselves: Codex's `[tui]` table, and OpenCode's `$schema` in its own file."""
    patterns = ["own.*", "project/*.md", "home/.codex/*.toml", "home/.codex/rules/*", "home/.claude/settings*"]
    patterns += [f"home/.gemini/{name}" for name in ("*.md", "policies/*", "settings.json", "trustedFolders.json")]
    paths = [path for pattern in patterns for path in box.root.glob(pattern)]
    return {path: path.read_text().partition("[tui")[0].strip() for path in paths}


def check_first_turn(agent):
    assert agent.end().text == Script.parse(FIRST).say
    assert agent.box.model.prompts() == [FIRST]
    assert agent.conversation.id and agent.conversation.tokens == 5001
    assert sorted(re.findall(r"OWN-\d", agent.box.model.instructions())) == ["OWN-1", "OWN-2"]
    assert agent.names_given() == {"zed9"}


def check_only_messaging_runs_unasked(agent):
    box = agent.box
    mine = (box.root / "own" if agent.kind == "codex" else box.project) / "mine"
    reply = agent.say(f"{{aside not the reply}}{{run touch {mine} | rsup message cx1 --stdin}}")
    assert reply.startswith("tool said") and mine.exists()
    agent.say("{run rsup reply --stdin <<'END'\nhi\nEND\n}")
    agent.say(f"{{read {write(agent.files.staged / 'body.txt', 'the whole body')}}}")
    assert "the whole body" in box.model.results()[-1]

    for prompt in MUST_ASK[agent.kind]:
        agent.submit(prompt)
        agent.terminal.wait(DIALOG)
        if (typing := profiles.load(agent.kind).typing).steer_needs:
            agent.terminal.type(typing.steer)  # it must approve nothing
        agent.terminal.type("\x1b")
        assert agent.end().role == "interrupted"
        agent.terminal.wait(lambda: not re.search(DIALOG, agent.terminal.text()))
    assert {path.name for path in agent.files.door.iterdir() if path.is_fifo()} == {"message", "reply"}


def check_a_failed_and_a_stopped_turn(agent):
    assert "scripted" in agent.say("{fail 400}")
    agent.submit("{lines 900}")
    agent.terminal.wait(r"line \d+ of a long")
    agent.stop_turn()
    assert agent.end().role == "interrupted"


def check_the_name_outlives_compaction_and_clear(agent):
    first, (command, done) = agent.conversation.id, COMPACT[agent.kind]
    agent.say("{say full}{tokens 9000}")
    agent.submit(command)
    agent.terminal.wait(done)
    assert agent.say("{say compacted}") == "compacted"
    assert agent.conversation.id == first and agent.names_given() == {"zed9"}

    agent.submit("/new" if agent.kind == "opencode" else "/clear")
    agent.terminal.wait(lambda: "compacted" not in agent.terminal.text())
    assert agent.say("{say cleared}") == "cleared"
    assert agent.conversation.id not in (None, first) and agent.names_given() == {"zed9"}


@each_kind
def test_an_agent_knows_rsup_keeps_the_users_settings_and_is_followed_all_its_life(kind):
    with Sandbox(kind) as box:
        (box.root / "own").mkdir()
        arguments = USERS[kind](box)
        before = settings_files(box)
        agent = Launched(box, kind, arguments)
        check_first_turn(agent)

        twin = Launched(box, kind, [word.replace(FIRST, "{say the twin}") for word in arguments], "bob2")
        assert twin.end().text == "the twin" and twin.names_given() == {"bob2"}
        assert twin.conversation.id != agent.conversation.id
        check_only_messaging_runs_unasked(agent)
        twin.read()
        assert [entry.role for entry in twin.entries] == ["prompt", "reply"]
        twin.kill()

        resumed = Launched(box, kind, arguments, "bob2", resume=twin.conversation.id)
        check_a_failed_and_a_stopped_turn(agent)
        check_the_name_outlives_compaction_and_clear(agent)
        ends = ["reply"] * 4 + ["interrupted"] * len(MUST_ASK[kind]) + ["error", "interrupted"] + ["reply"] * 3
        assert [entry.role for entry in agent.entries] == [role for end in ends for role in ("prompt", end)]

        resumed.terminal.wait("the twin")
        assert resumed.say("{say back}") == "back"
        assert [entry.text for entry in resumed.entries] == ["{say back}", "back"]
        assert resumed.conversation.id == twin.conversation.id
        assert "{say the twin}" in box.model.instructions() and resumed.names_given() == {"bob2"}
        assert settings_files(box) == before


def test_codex_gets_no_network_and_a_read_only_one_stays_read_only():
    with Sandbox("codex") as box:
        call_model = f"{{run touch made; echo > /dev/tcp/127.0.0.1/{box.model.server_port} || echo no network}}"
        Launched(box, "codex", ["-s", "read-only", "-c", "developer_instructions=OWN-1", call_model]).end()
        assert "OWN-1\n\nYou are zed9" in box.model.instructions()
        assert not (box.project / "made").exists()

        assert "no network" in Launched(box, "codex", [call_model], "bob2").end().text
        assert (box.project / "made").exists()
