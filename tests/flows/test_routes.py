"""Receipts, and the route by a command, on the stand-in agent."""

import json

TRANSCRIPT = """
[transcript]
rules = [
    { role = "refused", when = { type = "user", text = ".*blocked.*" }, text = ["text"] },
    { role = "ignore", when = { type = "user", text = ".*swallowed.*" } },
    { role = "prompt", when = { type = "user" }, text = ["text"] },
    { role = "reply", when = { type = "reply" }, text = ["text"] },
]
"""


def test_what_the_screen_shows_as_taken_is_delivered_only_if_the_transcript_has_it(team):
    team.override_profile("standin", TRANSCRIPT)
    agent = team.start(detached=True)
    for text, status in (("blocked", "errored"), ("swallowed", "timed_out"), ("plain", "delivered")):
        [receipt] = json.loads(team.run("message", agent.name, "--json", text).stdout)
        team.wait_status(receipt["message_id"], status)
    assert agent.prompts() == ["[user] blocked", "[user] swallowed", "[user] plain"]


def test_a_command_gets_no_body_and_when_it_fails_the_mail_waits_to_be_typed(team):
    seen = team.path("arguments")
    script = f'echo \\"$0 $1\\" >> {seen}; echo no such thread >&2; exit 3'
    command = f'["sh", "-c", "{script}", "${{id}}", "${{text}}"]'
    team.override_profile("standin", f'[routes]\norder = ["typed", "command"]\ncommand = {command}')
    team.configure("[delivery]\npause_after_typing = 0.1")
    agent = team.start(arguments=["--session-id", "first"])
    team.ok("message", agent.name, "--wait", "hello")
    agent.terminal.type("mine")
    agent.wait(lambda: agent.status().route == "command")
    message_id = team.message(agent.name, "private")["message_id"]
    agent.wait(lambda: "exited with status 3: no such thread" in agent.status().route_reason)
    assert "fell back: command: sh exited" in team.ok("explain", agent.name)
    agent.terminal.type("\x15")
    team.wait_status(message_id, "delivered")
    [line] = seen.read_text().splitlines()
    assert line.startswith("first [user] … — full text (7 bytes) in /") and agent.prompts()[1:] == ["[user] private"]
    steps = [(event["route"], event["outcome"]) for event in team.json("audit") if event["message_id"] == message_id]
    assert ("command", "sent") in steps and steps[-1] == ("typed", "delivered")
