"""Draws docs/top.svg: the real `rsup top`, over four stand-in agents in a roster of their own."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from rsup.config.paths import STORE_NAME, Roster
from rsup.supervisor.demo.show import STAND_IN, Stage
from rsup.supervisor.requests.context import Caller
from rsup.supervisor.top.app import Top

PICTURE = Path(__file__).parents[1] / "docs" / "top.svg"
SIZE = (100, 28)
# In order: an agent, the messages that it sends, what it does then, and the state that this leaves it in.
PARTS = [
    ("tester", [], "", "idle"),
    ("reviewer", [], "", "idle"),
    ("planner", [("tester", "Does the cart test fail? {say Yes, by one cent.}")], "", "idle"),
    (
        "coder",
        [
            ("planner", "The total is rounded twice. I will fix it. {say Go ahead.}"),
            ("reviewer", "The fix is in cart.py. Please review it, and merge. {ask}"),
            ("reviewer", "I have added a test for refunds too."),
        ],
        "{sleep 600}",
        "working",
    ),
]


def set_the_scene(stage: Stage, project: Path) -> None:
    for name, messages, then, state in PARTS:
        commands = [f"rsup message {to} '{text}' {'--wait' * ('{say' in text)}" for to, text in messages]
        (project / f"{name}.sh").write_text("\n".join([*commands, "rsup wait reviewer --until prompt" * bool(then)]))
        prompt = [f"{{run sh {name}.sh}}{then}"] * bool(messages)
        stage.rsup("run", "-d", "--name", name, "--kind", "standin", *STAND_IN, *prompt)
        stage.rsup("wait", name, "--until", state)


async def photograph(roster: Roster) -> str:
    app = Top(Caller(roster), "off")
    async with app.run_test(size=SIZE) as pilot, asyncio.timeout(30):
        svg = ""
        while "refunds" not in svg or "proceed" not in svg:
            await pilot.press("home")
            svg = app.export_screenshot(title="rsup top")
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.S)  # it would fetch a font from the web


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder).resolve() / "shop"
        project.mkdir()
        os.environ.update(HOME=str(project.parent), RSUP_HOME=str(project))  # the folder shows as ~/shop
        os.environ.pop("NO_COLOR", None)
        stage = Stage(project, [])
        try:
            set_the_scene(stage, project)
            PICTURE.write_text(asyncio.run(photograph(Roster(project / STORE_NAME))), encoding="utf-8")
        finally:
            stage.clear()


if __name__ == "__main__":
    main()
