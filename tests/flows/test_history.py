"""History and switching, as tmux sees them."""

import shlex

from tests.support.team import RSUP, until
from tests.support.tmux import tmux

ROWS = 10


def test_attach_fills_the_terminals_scrollback_and_a_switch_says_where_it_led(team):
    team.configure("run.history_lines = 1000")
    team.ok("run", "-d", "--name", "counter", "sh", "-c", r"seq 3000; printf '\033[31mred\n'; sleep 600")
    team.start(detached=True)
    until(lambda: "red" in team.ok("capture", "counter"))
    assert team.ok("capture", "counter", "--lines", "500").split() == [*map(str, range(2502, 3001)), "red"]

    with tmux(ROWS, 40) as pane:
        variables = [f"{name}={value}" for name, value in team.env.items()]
        pane.run(
            "respawn-pane", "-k", f"echo before; exec {shlex.join(['env', *variables, RSUP, 'attach', 'counter'])}"
        )
        until(lambda: "red" in pane.run("capture-pane", "-p"))
        before, *numbers, last = pane.run("capture-pane", "-p", "-S", "-").split()
        assert (before, last) == ("before", "red")
        assert numbers == [str(number) for number in range(3001 - 1000 - (ROWS - 2), 3001)]
        assert pane.show("#{pane_current_command}") == "counter"

        pane.run("send-keys", "C-\\", "n")
        until(lambda: "[this is st1]" in pane.run("capture-pane", "-p"))
        assert pane.show("#{pane_current_command}") == "st1"
        until(lambda: "❯" in pane.run("capture-pane", "-p"))
