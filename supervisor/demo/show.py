"""The story that `rsup demo` tells. Only the narration is written here: each command runs, and its output is shown."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from rsup.supervisor.errors import RsupError
from rsup.supervisor.wire.lines import Json
from rsup.vt.text import printable

RSUP = (sys.executable, "-P", "-m", "rsup.supervisor.cli")
STAND_IN = (sys.executable, "-P", "-m", "rsup.supervisor.demo.agent")
PATIENCE = 30.0
POLL = 0.02


def play() -> None:
    with _deferred_signals() as caught, tempfile.TemporaryDirectory(prefix="rsup-demo-") as folder:
        stage = Stage(Path(folder), caught)
        try:
            _story(stage)
        finally:
            stage.clear()
    _narrate("Both have stopped, and their folder is gone. With real agents, start here:")
    click.echo("    rsup run claude      in one terminal\n    rsup run codex       in another")
    click.echo("    rsup top             to watch them")


def _story(stage: "Stage") -> None:
    _narrate(
        "rsup lets coding agents talk to each other. These two are stand-ins, each under",
        "a real supervisor. They have no model: words in {braces} tell them what to do.",
    )
    stage.start("coder", "reviewer")
    stage.user_runs("peers")

    _narrate("1. One agent asks another, and waits for the answer.")
    stage.agent_runs("coder", "message", "reviewer", "--wait", "Is the fix safe? {say Yes, but test it.}")
    stage.receives("reviewer", "Is the fix safe?")

    _narrate("2. A dialog is open, and Enter would answer it. So rsup holds the next message.")
    stage.user_runs("message", "reviewer", "Delete the old branch. {ask}")
    stage.rsup("wait", "reviewer", "--until", "prompt")
    stage.user_runs("asks")
    stage.agent_runs("coder", "message", "reviewer", "Tested. {run rsup reply Approved.}")

    _narrate("3. You answer the dialog. Only then is the message typed in, and it gets a reply.")
    stage.user_runs("answer", "reviewer", "yes")
    stage.receives("reviewer", "Tested.")
    stage.receives("coder", "Approved.")


class Stage:
    """A roster and settings of the demo's own, in `folder`."""

    def __init__(self, folder: Path, caught: list[int]) -> None:
        self._folder, self._caught = folder, caught
        outside = {name: value for name, value in os.environ.items() if not name.startswith("RSUP_")}
        self._env = outside | {"RSUP_HOME": str(folder), "COLUMNS": "76"}

    def start(self, *names: str) -> None:
        for name in names:
            self.rsup("run", "--detach", "--name", name, "--kind", "standin", *STAND_IN, "--log", f"{name}.jsonl")
        for name in names:
            self.rsup("wait", name, "--until", "idle")

    def clear(self) -> None:
        self._run("stop", "--all")

    def user_runs(self, *words: str) -> None:
        _show("you run", shlex.join(["rsup", *words]), self.rsup(*words))

    def agent_runs(self, name: str, *words: str) -> None:
        """By way of a file, since a directive cannot hold braces."""
        command, script = shlex.join(["rsup", *words]), f"{os.urandom(4).hex()}.sh"
        (self._folder / script).write_text(command)
        self.rsup("send", name, f"{{run sh {script}}}")
        ran = self._logged(name, "run", script)
        if ran["code"]:
            raise RsupError(f"{name} could not run `{command}`: {ran['stderr'].strip()}")
        _show(f"{name} runs", command, ran["stderr"] + ran["stdout"])

    def receives(self, name: str, words: str) -> None:
        _show(f"what rsup typed into {name}", "", self._logged(name, "prompt", words)["text"])

    def rsup(self, *words: str) -> str:
        self._heed_signals()
        return self._run(*words)

    def _run(self, *words: str) -> str:
        try:
            done = subprocess.run(
                [*RSUP, *words],
                cwd=self._folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
                start_new_session=True,  # out of Ctrl-C's reach, so that no agent is left half started
            )
        except subprocess.TimeoutExpired:
            raise RsupError(f"the demo's `rsup {words[0]}` did not end within {PATIENCE:.0f} s") from None
        if done.returncode:
            raise RsupError(f"the demo's `rsup {words[0]}` failed: {done.stderr.strip().removeprefix('rsup: ')}")
        return done.stdout

    def _logged(self, name: str, kind: str, words: str) -> Json:
        """The stand-in's own record of an event that holds these words, once there is one."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self._heed_signals()
            for line in (self._folder / f"{name}.jsonl").read_text().split("\n")[:-1]:
                if words in line and (event := json.loads(line))["event"] == kind:
                    return dict(event)
            time.sleep(POLL)
        raise RsupError(f"the demo's {name} did not go on:\n{self._run('explain', name)}")

    def _heed_signals(self) -> None:
        if self._caught:
            sys.exit(128 + self._caught[0])


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collects the signals that would end the demo, so that they end it between steps, and never its clearing up."""
    caught: list[int] = []
    endings = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
    before = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in endings}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        sys.exit(128 + caught[0])


def _narrate(*lines: str) -> None:
    click.secho("\n".join(["", *lines]), bold=True)


def _show(who: str, command: str, output: str) -> None:
    click.echo(f"\n  {click.style(f'{who}:', underline=True)} {command}".rstrip())
    for line in printable(output, keep_lines=True).splitlines():
        click.echo(f"    {line}")
