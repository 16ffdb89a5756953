"""One part's trouble must not stop another part."""

import fcntl
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from rsup.config import paths
from tests.support.team import is_stopped, until

# The supervisor notes each installed file that it needs once the test has made the mark, which fails the test.
AUDITED = """
import os, sys
package, mark = sys.argv[1:3]
def audit(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and "site-packages" in str(arguments[0]) and os.path.exists(mark):
        print("needed", arguments[0], file=sys.stderr, flush=True)
sys.path.insert(0, package)
del sys.argv[1:3]
sys.addaudithook(audit)
from rsup.supervisor.cli.main import main
main()
"""


def test_a_supervisor_needs_no_file_of_the_package_after_its_start(team):
    copy, mark = team.path("site-packages"), team.path("replaced")
    shutil.copytree(Path(paths.__file__).parents[1], copy / "rsup")
    shell = team.terminal(sys.executable, "-c", AUDITED, copy, mark, "run", "--name", "old", "bash", "--norc")
    team.newcomer(set(), shell)
    until(lambda: team.status_of("old").state == "shell")
    mark.touch()
    shutil.rmtree(copy)
    shell.type("rsup-standin\r")
    until(lambda: team.status_of("old").state == "idle", explain=team.faults)
    team.message("old", "für später\n✓", "--schedule", "1h")
    script = team.path("commands.sh")
    script.write_text(
        "set -e; rsup inbox; rsup peers; rsup status; rsup message user 'zwölf ✓'; rsup message list; rsup audit\n"
        "rsup message @standin hi 2>&1 | grep 'no other standin'; rsup stop old 2>&1 | grep 'user alone'; echo FINE"
    )
    assert team.ok("message", "old", "--wait", f"{{run sh {script}}} ü").endswith("FINE\n")


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has no such names")
def test_a_backlog_goes_in_from_a_state_folder_whose_name_is_not_utf_8(team):
    team.home.symlink_to(team.home.rename(team.root / os.fsdecode(b"caf\xe9")))
    agent = team.start(detached=True)
    release = agent.hold()
    sent = [team.message("st1", str(number) * 690)["message_id"] for number in range(6)]
    release()
    for each in sent:
        team.wait_status(each, "delivered")
    assert "later messages" in agent.prompts()[-1]


@pytest.mark.faults
def test_the_users_keys_go_through_while_a_delivery_waits_for_a_locked_store(team):
    agent = team.start(env={"RSUP_STOP_AT": "pasted"})
    supervisor = agent.peer()["supervisor_pid"]
    sender = team.popen("message", "st1", "precious")
    until(lambda: is_stopped(supervisor))
    with open(team.roster.folder / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.kill(supervisor, signal.SIGCONT)
        agent.terminal.type("mine\r")
        assert agent.wait_prompts(1) == ["mine"]
    sender.communicate()
    assert agent.wait_prompts(2) == ["mine", "[user] precious"]


@pytest.mark.faults
def test_a_slip_in_the_settings_stops_no_mail_is_named_and_clears_when_mended(team):
    team.configure("[limits]\npair_per_minute = 2")
    agent = team.start(detached=True)
    team.ok("run", "-d", "sleep", "1000")
    assert agent.run("rsup message sl1 one")["code"] == 0
    team.configure("[limits]\npair_per_minut = 9")
    assert team.ok("message", "st1", "--wait", "{say still here}") == "still here\n"
    assert "limits.pair_per_minute" in agent.run("rsup message sl1 two && rsup message sl1 three")["stderr"]
    for command in ("status", "doctor"):
        shown = team.run(command).stdout
        assert "unknown key `limits.pair_per_minut`" in shown and "ConfigError" not in shown
    team.configure("[limits]\npair_per_minute = 9")
    assert "pair_per_minut" not in team.ok("status")
