"""tmux, an emulator that we did not write, judges the model and what is drawn from it."""

from itertools import islice
from pathlib import Path

import pytest

from rsup.vt import cast, draw
from rsup.vt.emulator import Emulator
from tests.support.tmux import compare, differences, picture, tmux
from tests.vt.output import shown

ROWS, COLUMNS = 6, 20
RECORDINGS = sorted((Path(__file__).parent.parent / "recordings").rglob("*.cast"))
MODES = (
    "#{alternate_on} #{cursor_flag} #{insert_flag} #{keypad_cursor_flag} #{keypad_flag} #{mouse_any_flag} "
    "#{mouse_all_flag} #{mouse_sgr_flag} #{origin_flag} #{wrap_flag} #{scroll_region_upper} #{scroll_region_lower}"
)
FIVE = "1\r\n2\r\n3\r\n4\r\n5"
ON_ONE_SCREEN = {
    "attributes": "^[[1ma^[[2mb^[[22;3mc^[[0;4md^[[4:3me^[[24;5mf^[[0;7mg^[[8;9mh",
    "colours": "^[[31ma^[[91mb^[[38;5;1mc^[[38;2;1;2;3md^[[48:2::4:5:6me^[[38:5:200mf^[[39;104mg",
    "wide characters": "日本語^[[3Gxy^[[19G語",
    "clusters": "⚠️a e\u0301 น้ำ हिंदी^[[16Gz",
    "a flag": "🇫🇷a^[[5Gz",
    "joined emoji": "👩\u200d💻^[[5Gz",
    "waiting to wrap": "^[[32m0123456789abcdefghij^[[1m",
    "waiting to wrap after a wide character": "^[[19G語",
    "repeat": "ab^[[3b",
    "character edits": "abcdefgh^[[2G^[[2P^[[4G^[[@^[[6G^[[X",
    "erasing in colour": "abcdef^[[3G^[[44m^[[1K\r\nxyz^[[2G^[[K^[[m^[[19G.",
    "tabs": "a\tb\tc\td^[[Ze",
    "line drawing": "^[(0lqk^[(Bq^[(0x",
    "insert mode": "abc\r^[[4hx",
    "no wrapping": "^[[?7l0123456789abcdefghijkl",
    "hidden cursor": "abc^[[?25l^[[2G",
    "saved cursor": "ab^[[s^[[33mcd^[[ux^[[31m^[7^[[myz^[8",
}
CASES = {
    **ON_ONE_SCREEN,
    "scrolling": f"{FIVE}\r\n6\r\n7^[[2S^[[T",
    "a scroll region": f"{FIVE}^[[2;4r^[[4H\nx^[[2H^[My^[[6H\nz^[[9A",
    "line edits": f"{FIVE}^[[2;2H^[[2L^[[5;2H^[[Mx",
    "erasing the display": f"{FIVE}^[[2H^[[1J^[[4;2H^[[J^[[3J",
    "origin mode": "^[[2;4r^[[?6h^[[2;2Hx^[[9;1Hy",
    "the alternate screen": "^[[35mmain^[[?1049h^[[m^[[2;2Halt^[[?1000;1003;1006;1h^[=",
    "back on the main screen": "main^[[?1049h^[[31m^[[3;3Halt^[[?1049l!",
}


def cases(table):
    return pytest.mark.parametrize("data", [text.replace("^[", "\x1b").encode() for text in table.values()], ids=table)


@pytest.fixture(scope="module")
def terminal():
    with tmux(ROWS, COLUMNS) as pane:
        yield pane


def start(terminal, data):
    terminal.write(b"\x1b[?1049l\x1bc\x1b7" + data)


def model(data):
    return shown(data, rows=ROWS, columns=COLUMNS)


def observe(terminal, probes):
    """The screen and modes, then the screen after output that reveals the pen, a pending wrap and what is saved."""
    seen = [terminal.picture(), terminal.show(MODES)]
    terminal.write(probes)
    return [*seen, terminal.picture()]


@cases(CASES)
def test_the_model_shows_what_tmux_shows(terminal, data):
    start(terminal, data)
    assert differences(picture(model(data)), terminal.picture()) == []


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_the_model_shows_what_tmux_shows_of_a_real_agent(path):
    assert [(moment, found) for moment, found in compare(path) if found] == []


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_tmux_shows_a_real_agents_repaint_as_the_model_has_it(path):
    rows, columns, events = cast.read(path)
    emulator = Emulator(rows, columns)
    for event in islice(events, 300):
        if event.code == "o":
            emulator.scan(event.data.encode())
    expected = picture(emulator)
    with tmux(rows, columns) as pane:
        pane.write(draw.repaint(emulator))
        assert differences(expected, pane.picture()) == []


@cases(CASES)
def test_a_repainted_terminal_goes_on_like_the_original(terminal, data):
    probes = b"qr\x1b[?1049ls" if model(data).modes.alternate_screen else b"qr\x1b8s"
    start(terminal, data)
    original = observe(terminal, probes)
    start(terminal, b"$ rsup attach\r\n" + draw.repaint(model(data)))
    assert observe(terminal, probes) == original


@cases(ON_ONE_SCREEN)
def test_restore_is_exact_for_a_program_that_started_further_down(terminal, data):
    shell, emulator = b"$ ls\r\n$ rsup run\r\n", model(data)
    start(terminal, shell + data)
    original = observe(terminal, b"qr\x1b8s")
    start(terminal, shell + data + draw.overlay(emulator, [("#cx1 ", False), ("fills the row..", True)], 5))
    covered = terminal.picture()
    assert covered.cursor == (original[0].cursor[0], 5) and covered.cursor_visible
    assert [run[1] for run in covered.rows[covered.cursor[0]]] == ["#cx1 ", "fills the row.."]
    terminal.write(draw.restore(emulator))
    assert observe(terminal, b"qr\x1b8s") == original


@cases(
    {
        "modes": "^[[?1;1000;1003;1006h^[=^[[?7;25l^[[4h^[(0^[[1;41m",
        "a scroll region": "^[7^[[1;4r^[8",
        "the alternate screen": "^[[31m^[[?1049h^[[m^[[2;4r^[[?6hagent",
        "keys pushed on the other screen": "^[[?1049h^[[>1u^[[?1049l",
        "half an OSC": "^[]0;ti",
        "half a DCS": "^[Pq12",
        "half a CSI": "^[[3",
    }
)
def test_undo_gives_the_shell_a_clean_terminal_with_the_cursor_in_place(terminal, data):
    start(terminal, b"$ rsup run\r\nbye")
    clean = observe(terminal, b"qr")
    start(terminal, b"$ rsup run\r\nbye" + data + model(b"bye" + data).undo())
    assert observe(terminal, b"qr") == clean
