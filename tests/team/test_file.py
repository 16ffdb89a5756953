"""Reading `rsup.toml`, writing a first one, and approving its changes."""

import pytest

from rsup.supervisor.errors import RsupError
from rsup.supervisor.team import approval, file
from rsup.supervisor.team.file import Member
from tests.support.repository import git, repository

SAMPLE = """\
[agents.planner]
command = "claude --name 'Be brief.'"
role = '''
Plan,
and hand over.
'''

[agents.Coder]
command = ["codex", "--model", "gpt 5"]
worktree = true
setup = "npm ci"
prompt = "Read SPEC.md."
"""


@pytest.fixture
def root(office):
    return repository(office.project)


def load(root, text):
    (root / "rsup.toml").write_bytes(text.encode())
    return file.load(root)


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n")])
def test_the_file_means_the_same_however_it_was_saved(root, text):
    assert load(root, text).only(()) == [
        Member("planner", ("claude", "--name", "Be brief."), None, "Plan,\nand hand over.", None, "", ""),
        Member("coder", ("codex", "--model", "gpt 5"), None, None, "rsup/coder", "npm ci", "Read SPEC.md."),
    ]


def test_a_mistake_names_its_line_or_key_and_starts_nothing(office, root):
    assert "`rsup init` writes one" in office.refused(1, "up")
    for text, said in {
        "command = cat": "line 4",
        'comand = "cat"': "unknown key `agents.b.comand`; the nearest is `agents.b.command`",
        'role = "x"': "`agents.b.command` is missing",
        'command = "cat \'x"': "`agents.b.command`: it cannot be split into words: no closing quotation",
        'command = ["cat", 1]': "`agents.b.command`: it must be a string, or a list of strings",
        'command = " "': "`agents.b.command`: it names no program",
        'command = "cat\\u0000"': "`agents.b.command`: it holds a NUL",
        'command = "cat\\nls"': "`agents.b.command`: it is one program",
        'command = "cd api && cat"': "`agents.b.command`: it is one program",
        'command = "cat\u00a0-n"': "`agents.b.command`: it holds U+00A0",
        'command = "DEBUG=1 cat"': "`agents.b.command`: to set a variable, start it with `env`",
        'command = "cat"\nkind = "nosuch"': "`agents.b.kind`: no profile for nosuch",
        'command = "cat"\nrole = 1': "`agents.b.role` must be a string",
        f'command = "cat"\nrole = "{"x" * 8001}"': "`agents.b.role`: a role has at most 8,000",
        'command = "cat"\nworktree = "true"': "`agents.b.worktree`: it must be true or false, with no quotes",
        'command = "cat"\nworktree = 1': "`agents.b.worktree`: it must be true or false",
        'command = "cat"\nworktree = "../up"': "`agents.b.worktree`: '../up' cannot be a branch's name",
        'command = "cat"\nworktree = "--force"': "`agents.b.worktree`: '--force' cannot be a branch's name",
        'command = "cat"\nsetup = "make"': "`agents.b.setup`: it runs in a new worktree",
        'command = "cat"\n[agents.all]\ncommand = "cat"': "`agents.all`: 'all' cannot be a name",
        'command = "cat"\n[agents.B]\ncommand = "cat"': "`agents.B`: there is already an agent b",
    }.items():
        (root / "rsup.toml").write_text(f'[agents.a]\ncommand = "cat"\n[agents.b]\n{text}\n')
        assert said in office.refused(1, "up"), text
    load(root, SAMPLE)
    assert "has no agent codr; it has: planner, coder" in office.refused(2, "up", "planner", "codr")
    assert office.json("peers", "--all") == []


def test_every_folder_of_a_project_finds_the_same_file(office, root):
    git(root, "worktree", "add", "-q", office.root / "by-hand")
    (office.root / "by-hand" / "rsup.toml").write_text(SAMPLE)
    assert file.root_for(office.root / "by-hand") == office.root / "by-hand"
    load(root, SAMPLE)
    assert file.root_for(office.root / "by-hand") == root
    (deep := office.root / "plain" / "deep").mkdir(parents=True)
    with pytest.raises(Exception, match=r"`agents\.Coder\.worktree`: .* is not a git repository"):
        load(deep.parent, SAMPLE)
    assert file.root_for(deep) == deep.parent


def test_init_writes_a_team_of_the_installed_agents_and_overwrites_nothing(office, root, monkeypatch):
    (programs := office.root / "bin").mkdir()
    monkeypatch.setenv("PATH", str(programs))
    assert "no agent is on the PATH" in office.refused(1, "init")
    for name in ("aider", "claude", "codex"):
        (programs / name).touch(0o755)
    assert str(root / "rsup.toml") in office.ok("init")
    team = {name: (member.argv, member.branch) for name, member in file.load(root).members.items()}
    assert team == {
        "planner": (("claude",), None),
        "coder": (("codex",), "rsup/coder"),
        "reviewer": (("aider",), None),
    }
    assert "exists already" in office.refused(1, "init")


def test_a_changed_command_is_shown_until_it_is_accepted(office, root):
    def shown(text, *names, accept=True):
        team, asked = load(root, text), []

        def confirm(change):
            asked.extend(change.splitlines()[1:])
            if not accept:
                raise RsupError("refused")

        approval.require(office.store, team, team.only(names), confirm)
        return asked

    assert shown(SAMPLE, "planner") == shown(SAMPLE) == shown(SAMPLE.replace("Plan,", "Think,")) == []
    changed = SAMPLE.replace("npm ci", "npm ci\\nmake\\u001b[2K") + '[agents.new]\ncommand = "cat"'
    assert shown(changed, "planner") == []
    with pytest.raises(RsupError):
        shown(changed, accept=False)
    assert shown(changed) == [
        "  [agents.coder]",
        "- setup = npm ci",
        "+ setup = npm ci⏎make␛[2K",
        "  [agents.new]",
        "+ command = cat",
    ]
    assert shown(changed) == []


def test_a_first_start_shows_every_command_and_a_file_in_another_worktree_is_no_first_start(office, root):
    def refuse(change):
        raise RsupError(change)

    team = load(root, SAMPLE)
    assert approval.first_showing(office.store, team).splitlines()[1:] == [
        *("  [agents.planner]", "+ command = claude --name 'Be brief.'"),
        *("  [agents.coder]", "+ command = codex --model 'gpt 5'", "+ setup = npm ci"),
    ]
    approval.require(office.store, team, team.only(()), refuse)
    assert approval.first_showing(office.store, team) == ""

    git(root, "worktree", "add", "-q", other := office.root / "other")
    (root / "rsup.toml").unlink()
    moved = load(other, SAMPLE.replace("npm ci", "make"))
    assert file.root_for(other) == moved.root
    with pytest.raises(RsupError, match="setup = make"):
        approval.require(office.store, moved, moved.only(()), refuse)
