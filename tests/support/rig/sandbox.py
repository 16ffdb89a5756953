"""A throw-away home and project folder for one real agent, wired to its own scripted model.

A real agent never sees the caller's home, environment or network.
"""

import contextlib
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from tests.support.rig.model import Model
from tests.support.rig.terminal import Terminal

MARK = "RIG_SANDBOX"  # inherited by every process that a sandbox starts


def agents_bin() -> Path:
    return Path(os.environ.get("AGENTS_BIN") or Path.home() / ".cache/rsup-agents/node_modules/.bin")


def folders_of(agent: str) -> list[Path]:
    """Where its program is, then the Node.js that it runs on. An agent with a folder of its own has a newer one."""
    root = agents_bin().parent.parent
    if (root / agent).is_dir():
        return [root / agent / "bin", root / "runtimes" / "bin"]
    return [agents_bin(), Path(shutil.which("node") or "/usr/bin/node").parent]


def is_offline() -> bool:
    addresses = [address for interface in psutil.net_if_addrs().values() for address in interface]
    internet = [address.address for address in addresses if address.family in (socket.AF_INET, socket.AF_INET6)]
    return all(ipaddress.ip_address(address).is_loopback for address in internet)


class Sandbox:
    """`env` is laid over the agent's environment, except that its PATH goes in front of the usual one."""

    def __init__(self, agent: str, project: Path | None = None, env: Mapping[str, str] | None = None) -> None:
        if not is_offline():
            raise RuntimeError("real agents run only with loopback as their network: use scripts/offline")
        if not (folders_of(agent)[0] / agent).exists():
            raise RuntimeError(f"{agent} is not installed: run scripts/install-agents {agent}")
        # Codex refuses to set itself up under the system's temporary folder.
        parent = Path.home() / ".cache" / "rsup-rig"
        parent.mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(dir=parent))
        self.home, self.project = self.root / "home", project or self.root / "project"
        self.home.mkdir()
        subprocess.run(["git", "init", "-q", str(self.project)], check=True)
        self.model = Model(agent)
        self.terminals: list[Terminal] = []
        extra = dict(env or {})
        folders = [extra.pop("PATH", ""), *map(str, folders_of(agent)), "/usr/bin", "/bin"]
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(filter(None, folders)),
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            MARK: str(self.root),
        }
        self.env |= self.model.agent.prepare(self.home, self.project, self.model.url) | extra

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def start(self, argv: Sequence[str], rows: int = 30, cols: int = 100, modern: bool = False) -> Terminal:
        program = shutil.which(argv[0], path=self.env["PATH"]) or argv[0]
        self.terminals.append(Terminal([program, *argv[1:]], self.env, self.project, rows, cols, modern))
        return self.terminals[-1]

    def close(self) -> None:
        # Codex's background server and rsup's supervisors leave the process tree, but keep the mark.
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get(MARK) == str(self.root):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        for terminal in self.terminals:
            terminal.close()
        self.model.shutdown()
        self.model.server_close()
        shutil.rmtree(self.root, ignore_errors=True)
