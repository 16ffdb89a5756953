"""Ten senders at once, a hundred messages for each stand-in agent: with 5 agents, and with 50."""

import re
import time
from argparse import Namespace
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from scripts.benchmarks.common import Rows, cpu_seconds, pss_mb, scratch_team
from tests.support.team import StandIn

SENDERS, EACH = 10, 100


def received(agent: StandIn) -> Counter[str]:
    heard = " ".join(agent.prompts())
    heard += "".join(Path(file).read_text() for file in re.findall(r"they are in (\S+)", heard))
    return Counter(re.findall(r"<\d+>", heard))


def one_run(size: int) -> dict[str, float]:
    with scratch_team() as team:
        agents = [team.start(detached=True) for _ in range(size)]
        supervisors = [psutil.Process(peer["supervisor_pid"]) for peer in team.json("peers")]
        began, spent = time.monotonic(), cpu_seconds(supervisors)
        with ThreadPoolExecutor(SENDERS) as senders:
            list(senders.map(lambda n: team.ok("message", agents[n % size].name, f"<{n}>"), range(size * EACH)))
        for agent in agents:
            agent.wait(lambda: not agent.peer()["queued"])
        copies = [received(agent) for agent in agents]
        counts = [copies[number % size][f"<{number}>"] for number in range(size * EACH)]
        turns = sum(len(agent.prompts()) for agent in agents)
        return {
            "messages": len(counts),
            "lost": counts.count(0),
            "doubled": sum(count > 1 for count in counts),
            "turns": turns,
            "time (s)": time.monotonic() - began,
            "supervisor's CPU for each message (ms)": (cpu_seconds(supervisors) - spent) / len(counts) * 1000,
            "supervisor's CPU for each turn (ms)": (cpu_seconds(supervisors) - spent) / turns * 1000,
            "supervisor's memory (PSS, MB)": pss_mb(supervisors) / size,
        }


def measure(options: Namespace) -> Rows:
    runs = {f"{size} agents": one_run(size) for size in (5, 50)}
    yield from ((label, {name: run[label] for name, run in runs.items()}) for label in runs["5 agents"])
