"""`#name text` at an agent's composer, through real terminals."""

import pytest


@pytest.fixture
def pair(team):
    return team.start(), team.start(detached=True)


def cells(terminal):
    screen = terminal.screen
    rows = [[screen.buffer[y][x] for x in range(screen.columns)] for y in range(screen.lines)]
    return rows, screen.cursor.x, screen.cursor.y, screen.cursor.hidden


@pytest.mark.parametrize(
    ("keys", "gap"),
    [("#st2 héllo\r", 0), ("#s\théllx\x7fo\r", 0.02), ("\x1b[51:35;2u\x1b[51;2:3ust2 héllo\x1b[13u\x1b[13;1:3u", 0)],
)
def test_the_line_is_sent_and_the_screen_is_as_the_agent_drew_it(pair, keys, gap):
    first, second = pair
    first.terminal.wait("stand-in · ready")
    first.terminal.wait(lambda: not first.terminal.screen.cursor.hidden)  # the end of the frame
    before = cells(first.terminal)
    first.terminal.type(keys, gap)
    first.terminal.wait(r"\[sent to #st2\]")
    assert second.wait_prompts(1) == ["[#st1] héllo"]
    first.terminal.wait(lambda: cells(first.terminal) == before)
    assert first.prompts() == []


def test_it_shows_the_peers_and_says_why_a_message_waits(pair):
    first, second = pair
    second.hold()
    first.terminal.type("#")
    first.terminal.wait("st2.working")
    first.terminal.type("st2 later\r")
    first.terminal.wait(r"\[queued for #st2: working\]")


def test_an_error_keeps_the_line(pair):
    first, second = pair
    first.terminal.type("#st9 hello\r")
    first.terminal.wait(r"#st9 hello.*\[error: no peer is named st9")
    first.terminal.type("\x1b[D" * 6 + "\x7f2\r")
    assert second.wait_prompts(1) == ["[#st1] hello"]


def test_the_open_line_holds_mail_and_works_during_a_turn(team, pair):
    first, second = pair
    release = first.hold()
    first.terminal.type("#st2 while")
    first.terminal.wait("#st2 while")
    release()
    first.wait_state("idle")
    assert "peer line" in team.message("st1", "wait")["reason"]
    first.terminal.type(" you work\r")
    assert second.wait_prompts(1) == ["[#st1] while you work"]
    assert first.wait_prompts(2)[1] == "[user] wait"


def test_text_that_is_no_address_reaches_the_agent_whole(team):
    agent, texts = team.start(), ["# Heading", "#123 is broken", "#include <x>", "see #st1 now", "#fff"]
    for count, text in enumerate(texts, 1):
        agent.wait_free()
        agent.terminal.type(f"{text}\r")
        assert agent.wait_prompts(count) == texts[:count]
