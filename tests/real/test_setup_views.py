"""Whatever view the user has opened, mail goes to the conversation or waits, and arrives once when it is closed."""

import json

import pytest

from tests.support.setups import Setup, start

pytestmark = [pytest.mark.real, pytest.mark.full, pytest.mark.timeout(600)]

ESC, SHIFT_TAB = "\x1b", "\x1b[Z"


def command(text):
    return [f"\x1b[200~{text}\x1b[201~", "\r"]


# The keys that open a view, what it shows, and the keys that close it if mail is still waiting.
VIEWS = {
    "claude": [
        (["\x0f"], "detailed transcript", ["\x0f"]),
        (["\x12"], "(?i)search prompts", [ESC]),
        (["?"], "for shell mode", [ESC]),
        (command("/btw aside"), "(?i)esc.* to (close|dismiss)", [ESC]),
        (command("/config"), "Auto-compact", [ESC, ESC]),
        (["\x1b[D"], "(?i)enter to (return|open|create)|again", [ESC]),
        ([SHIFT_TAB], "accept edits on", []),
    ],
    "codex": [
        (["\x1bOQ"], "(?i)warnings? .*\n(?s:.*)esc ", [ESC]),
        (["\x12"], "reverse-i-search", [ESC]),
        (["?"], "(?i)for commands|keyboard shortcuts", [ESC]),
        ([ESC], "esc again to edit", []),
        (command("/side"), "Side (from|chat)", ["\x03", "\x1b[C", "\r"]),
        (["\x1b[D"], r"\? help", [ESC]),
        ([SHIFT_TAB], "Plan mode", []),
    ],
    "gemini": [
        (["\x1b[24~"], "Debug Console", ["\x1b[24~"]),
        (["\x12"], r"\(r:\)", [ESC]),
        (["?"], "(?i)shell mode", [ESC]),
        (command("/settings"), "Vim Mode", [ESC]),
        (["\t\t"], "tab twice for more", []),
    ],
    "opencode": [
        (["\x10"], "Commands", [ESC]),
        (["\x18b"], "Context", []),
        (["\x18g"], "Timeline", [ESC]),
        (["\t"], "Plan ·", []),
    ],
}


@pytest.mark.parametrize("route", ["typed", "auto"])
@pytest.mark.parametrize("kind", VIEWS)
def test_mail_reaches_the_conversation_once_from_every_view(team, kind, route):
    agent = start(team, kind, Setup(size=(40, 110)), route)
    team.ok("message", agent.name, "--wait", "the opening prompt")
    agent.patience = 30

    def press(keys):
        for key in keys:
            agent.terminal.type(key)
            agent.wait(lambda: "typing" not in agent.status().hold)

    for number, (opening, shown, closing) in enumerate(VIEWS[kind]):
        agent.wait_free()
        press(opening)
        agent.terminal.wait(shown)
        text = f"from view {number}"
        receipt = team.message(agent.name, text)
        if receipt["status"] == "queued" and agent.status().state != "idle":
            press(closing)
        agent.wait(lambda: team.record(receipt["message_id"]).status == "delivered")
        agent.wait(lambda: f"[user] {text}" in agent.prompts())
        assert agent.prompts().count(f"[user] {text}") == 1
        assert "the opening prompt" in json.dumps(agent.model.turn_request)
    assert "errored" not in team.ok("events") and "Enter was not pressed" not in team.ok("events")
