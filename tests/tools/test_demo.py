"""`rsup demo`, with and without a terminal."""

import re
import signal

import psutil
import pytest

from tests.support.repository import repository
from tests.support.team import RSUP, ended, is_gone, until


@pytest.fixture
def temporary(team):
    team.env["TMPDIR"] = str(folder := team.path("tmp"))
    folder.mkdir()
    yield folder
    for process in processes_in(folder):
        process.kill()


def processes_in(folder):
    homes = ((each, (each.info["environ"] or {}).get("RSUP_HOME", "")) for each in psutil.process_iter(["environ"]))
    return [process for process, home in homes if home.startswith(str(folder)) and not is_gone(process.pid)]


def assert_nothing_is_left(team, temporary):
    assert not processes_in(temporary)
    assert not [*temporary.iterdir(), *(team.root / "home").iterdir()]
    assert {path.name for path in team.home.iterdir()} <= {"config.toml"}


def test_the_demo_shows_a_real_exchange_whatever_the_users_settings_and_leaves_nothing(team, temporary):
    team.configure("not toml")
    repository(team.root)  # around the demo's folder, with a team that is not the demo's
    (team.root / "rsup.toml").write_text("not toml")
    shown = team.ok("demo", env={"PATH": "/usr/bin:/bin", "RSUP_DB": str(team.home / "other.db")})
    story = [
        r"reviewer +standin +idle",
        r"\[#planner\] \(your final answer is sent back\) Fix the rounding",
        r"coder: Do you want to proceed\?",
        r"msg_\w+ queued for coder: .*dialog",
        r"→ Yes",
        r"\[#coder\] Is my fix",
        r"^    Yes\. It now rounds once",
        r"\[#coder\] \(reply to msg_\w+\) Fixed",
        r"\[user\] Add a test",
        r"^    The total is right again",
        r"reviewer stopped",
    ]
    assert re.search(".*".join(story), shown, re.S | re.M), shown
    assert "\x1b" not in shown and "{" not in shown
    assert_nothing_is_left(team, temporary)


@pytest.mark.parametrize("moment", ["while agents start", "with a dialog open"])
def test_ctrl_c_ends_the_demo_and_leaves_nothing(team, temporary, moment):
    terminal = team.terminal(RSUP, "demo", rows=60)
    terminal.wait("1\\. Yes" if "dialog" in moment else lambda: processes_in(temporary))
    terminal.type("\x03")
    assert ended(terminal) == (128 + signal.SIGINT, None)
    assert "Traceback" not in terminal.text()
    assert_nothing_is_left(team, temporary)


def test_a_reader_that_goes_away_leaves_nothing(team, temporary):
    with team.popen("demo") as demo:
        until(lambda: processes_in(temporary))
        demo.stdout.close()
        assert demo.stderr.read() == ""
    assert_nothing_is_left(team, temporary)
