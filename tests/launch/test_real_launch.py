"""On the real agents: rsup's additions and the user's own settings both reach the model, and the transcript is read."""

import json
import re
import time

import psutil
import pytest

from rsup.config import profile as profiles
from rsup.config.paths import PeerFiles, make_private
from rsup.supervisor.launch.plan import prepare
from rsup.supervisor.state.transcript import Conversation
from tests.rig.sandbox import Sandbox
from tests.rig.script import Script

pytestmark = pytest.mark.real

DIALOG = "Do you want to proceed|Allow execution of|Permission required|Would you like to run"
FIRST = "{say a line}{repeat 200}{tokens 5000}"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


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


class Launched:
    def __init__(self, box, kind, arguments):
        self.files = PeerFiles(box.home / "rsup state" / "peer1")
        make_private(self.files.door)
        make_private(self.files.staged)
        profile = profiles.load(kind)
        plan = prepare(profile, [kind, *arguments], box.env, box.project, "zed9", self.files)
        # In rsup's place, a command that does what rsup needs from a sandbox.
        write(self.files.launch / "bin/rsup", f'#!/bin/sh\nmkfifo "{self.files.door}/$1" && echo "made $1"\n')
        self.conversation = Conversation(profile, self.files, box.project, plan.env)
        box.env = plan.env
        self.terminal = box.start(plan.argv, cols=140)
        self.entries = []

    def reply(self):
        def arrived():
            root = psutil.Process(self.terminal.child.pid)
            self.entries += self.conversation.read([process.pid for process in (root, *root.children(True))])
            return len(self.entries) > before and self.entries[-1].role != "prompt"

        before = len(self.entries)
        self.terminal.wait(arrived, 60)
        return self.entries[-1].text

    def submit(self, text):
        self.terminal.wait(lambda: not re.search("esc (to )?(interrupt|cancel)", self.terminal.text()))
        self.terminal.type(f"\x1b[200~{text}\x1b[201~")
        self.terminal.wait(rf"{re.escape(text[:20])}|\[Pasted")
        time.sleep(0.1)  # Gemini takes an Enter that comes sooner for part of the paste
        self.terminal.type("\r")


@pytest.mark.parametrize("kind", USERS)
def test_the_agent_gets_rsup_and_keeps_the_users_own_settings(kind):
    with Sandbox(kind) as box:
        (box.root / "own").mkdir()
        agent = Launched(box, kind, USERS[kind](box))

        assert agent.reply() == Script.parse(FIRST).say
        assert box.model.prompts() == [FIRST]
        assert agent.conversation.id and agent.conversation.tokens == 5001
        assert sorted(re.findall(r"OWN-\d|You are zed9", box.model.instructions())) == [
            "OWN-1",
            "OWN-2",
            "You are zed9",
        ]

        mine = (box.root / "own" if kind == "codex" else box.project) / "mine"
        agent.submit(f"{{aside not the reply}}{{run touch {mine} | rsup message cx1 --stdin}}")
        assert "made message" in agent.reply()
        assert mine.exists()

        agent.submit("{run rsup reply --stdin <<'END'\nhi\nEND\n}")
        assert "made reply" in agent.reply()

        agent.submit(f"{{read {write(agent.files.staged / 'body.txt', 'the whole body')}}}")
        agent.reply()
        assert "the whole body" in box.model.results()[-1]
        assert [entry.role for entry in agent.entries] == ["prompt", "reply"] * 4

        agent.submit("{ask}" if kind == "codex" else "{run rsup stop cx1}")
        agent.terminal.wait(DIALOG)
        assert {path.name for path in agent.files.door.iterdir() if path.is_fifo()} == {"message", "reply"}


def test_a_read_only_codex_starts_and_stays_read_only():
    with Sandbox("codex") as box:
        agent = Launched(box, "codex", ["-s", "read-only", "-c", "developer_instructions=OWN-1", "{run touch made}"])
        agent.reply()
        assert "OWN-1\n\nYou are zed9" in box.model.instructions()
        assert "Read-only file system" in box.model.results()[0]
