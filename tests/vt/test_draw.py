"""What is drawn from the model brings another model to the same state. tmux judges it in test_tmux.py."""

from hypothesis import example, given

from rsup.vt import draw
from tests.vt import output as out
from tests.vt.output import cells, quick, shown

# No stray joiner: a cell that ends in one takes the next character, whenever that is drawn.
DRAWABLE = out.output(
    out.TEXT.filter(lambda text: text != "\u200d".encode()), out.PEN, out.MOVES, out.SETTINGS, out.SCANNED
).map(lambda data: data + b"\x1b[?2026l")


def visible(emulator):
    screen = emulator.screen
    return cells(screen.grid), screen.cursor_state(), screen.margins, screen.mode, screen.tabstops, emulator.title


@quick
@given(DRAWABLE)
@example(b"0123456789\x1bH\x1b[?7l")
def test_a_repaint_reproduces_the_terminal(data):
    original = shown(data)
    copy = shown(draw.repaint(original))
    assert (visible(copy), copy.modes) == (visible(original), original.exact_modes())


@quick
@given(DRAWABLE)
@example("012345678e\u0301\x1b[?7l".encode())
def test_restore_takes_the_overlay_back(data):
    original = shown(data)
    overlay = draw.overlay(original, [("#cx1 ", False), ("日本x", True)], 5)
    covered = shown(data, overlay).view()
    assert (covered.lines[covered.cursor[0]], covered.cursor[1], covered.cursor_visible) == ("#cx1 日本x", 5, True)
    assert out.state(shown(data, overlay, draw.restore(original))) == out.state(original)


def test_a_repaint_in_mid_sequence_lets_the_sequence_finish():
    assert shown(draw.repaint(shown("a\x1b[3")), "Gb").view().lines[0] == "a b"


def test_an_emoji_that_some_terminals_draw_wide_is_not_overwritten_by_the_blank_after_it():
    assert "\x1b[2G \x1b[1G⚠️\x1b[3Gok" in draw.restore(shown("⚠️ ok")).decode()


def test_a_main_screen_that_was_never_written_is_left_to_the_shell():
    program = shown("\x1b[?1049hagent")
    assert shown("$ attach\r\n", draw.repaint(program), program.undo(), "$").view().lines[:2] == ("$ attach", "$")


def test_a_capture_has_sgr_only_when_asked():
    emulator = shown("\x1b]8;;http://a\x07a\x1b[1;31mb\r\nc", rows=2)
    assert draw.capture(emulator, ansi=False) == "ab\nc"
    assert draw.capture(emulator, ansi=True) == "a\x1b[0;1;31mb\x1b[0m\n\x1b[0;1;31mc\x1b[0m"
