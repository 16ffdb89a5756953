"""The commands of each team file, as the user last let them run."""

from rsup.supervisor.store.db import Store

Commands = dict[str, str]  # by key of the file, as a shell would read each


def approved(store: Store, root: str) -> dict[str, Commands]:
    """By agent. Empty before the team's first start."""
    return dict(store.run("SELECT agent, commands FROM approvals WHERE team = ?", root))


def approve(store: Store, root: str, agents: dict[str, Commands]) -> None:
    with store.writing():
        for agent, commands in agents.items():
            store.run("DELETE FROM approvals WHERE team = ? AND agent = ?", root, agent)
            store.insert("approvals", team=root, agent=agent, commands=commands)
