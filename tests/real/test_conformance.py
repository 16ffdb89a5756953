"""Every bundled agent passes `rsup profile check`, has only the README's gaps, and survives a short race."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from rsup.config import profile
from rsup.supervisor.conformance.scenes import SECRET
from tests.support import race
from tests.support.agent_settings import FLAGS
from tests.support.race_user import User
from tests.support.team import RSUP

pytestmark = [pytest.mark.real, pytest.mark.timeout(1200)]

ROOT = Path(__file__).parents[2]
BUNDLED = [path.stem for path in sorted((ROOT / "config" / "profiles").glob("*.toml"))]
KINDS = [kind for kind in BUNDLED if profile.load(kind).tested_versions]
COLUMNS = ("dialogs", "instructions", "sending", "replies", "interrupt", "resume")  # of the README's table


def check(team, kind, *options):
    sandbox = team.sandbox(kind)
    argv = [RSUP, "profile", "check", "--yes", "--json", *options, kind, *FLAGS[kind]]
    done = subprocess.run(argv, env=sandbox.env, cwd=sandbox.project, capture_output=True, text=True)
    print(done.stderr)
    assert done.returncode == 0
    assert not list(sandbox.project.glob("rsup-check-*")) and not list(team.home.glob("check-*"))
    return {result["scene"]: result["verdict"] for result in json.loads(done.stdout)}, sandbox.model


def promised(kind):
    """Its version and, for each column, whether the README says yes."""
    [row] = re.findall(rf"^\|.*\| `{kind}` \|(.*)\|$", (ROOT / "README.md").read_text(), re.M)
    version, *cells = map(str.strip, row.split("|"))
    return version, {scene: cell == "yes" for scene, cell in zip(COLUMNS, cells, strict=False)}


def test_the_check_drives_a_real_agent(team):
    verdicts, _ = check(team, "claude", "--scene=replies", "--scene=dialogs")
    assert verdicts == {"replies": "holds", "dialogs": "holds"}


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_every_scene_holds_or_is_a_listed_gap(team, kind):
    verdicts, model = check(team, kind)
    assert SECRET not in json.dumps(model.requests), "a body attached a file"
    assert len(model.prompts()) <= 35
    found = {scene: verdicts[scene] == "holds" for scene in COLUMNS}
    assert promised(kind) == (profile.load(kind).tested_versions[-1], found)


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_long_replies_and_errors_are_told_and_only_mail_commands_are_allowed(team, kind):
    agent = team.start_real(kind, modern=True)
    name, abilities = agent.name, promised(kind)[1]

    reply = team.ok("message", name, "--wait", "{lines 150} {say the end}")  # longer than the screen
    assert reply.rstrip().endswith("the end") and ("line 1 of" in reply or not abilities["replies"])

    failed = team.run("message", name, "--wait", "--json", "{fail 400}")
    assert json.loads(failed.stdout)[name]["status"] == "failed"
    team.ok("message", name, "--on=any", "--wait", "again")

    # Codex runs these in its sandbox, and Pi never asks.
    for command in ("rsup stop --help", "rsup peers; touch asked") if kind not in ("codex", "pi") else ():
        team.message(name, "--on=any", f"{{run {command}}}")
        agent.wait_state("prompt")
        User(race.Race(team, agent, kind, 0)).tidy()
    assert not (agent.sandbox.project / "asked").exists()


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_a_short_race_has_no_fault(team, kind):
    done = race.run(team, kind, messages=40, seed=2, dialogs=2)
    print(dict(done.counts))
    assert done.notes == []
