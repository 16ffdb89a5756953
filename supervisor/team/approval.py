"""An agent can edit the team file, and its commands run with the user's rights. So the user sees each change first."""

import shlex
from collections.abc import Callable, Sequence

from rsup.config.projects import TEAM_FILE, root_of
from rsup.supervisor.store import teams
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.teams import Commands
from rsup.supervisor.team.file import Member, Team
from rsup.vt.text import printable


def first_showing(store: Store, team: Team) -> str:
    """Every command of a team that has never been started, or else nothing."""
    if teams.approved(store, _key(team)):
        return ""
    lines = [line for name, member in team.members.items() for line in _difference(name, {}, _commands(member))]
    return "\n".join([f"This is the first start of {team.root / TEAM_FILE}, whose commands are:", *lines])


def require(store: Store, team: Team, chosen: Sequence[Member], confirm: Callable[[str], None]) -> None:
    """`confirm` is shown what has changed for the chosen members, and raises unless the user agrees."""
    before = teams.approved(store, _key(team))
    # At the first start there is nothing to compare with, and the whole file counts as the user's.
    now = {member.name: _commands(member) for member in (chosen if before else team.members.values())}
    changed = {name: commands for name, commands in now.items() if commands != before.get(name)}
    if before and changed:
        lines = [line for name in changed for line in _difference(name, before.get(name, {}), changed[name])]
        confirm("\n".join([f"{team.root / TEAM_FILE} has changed since the last `rsup up`:", *lines]))
    if changed:
        teams.approve(store, _key(team), changed)


def _key(team: Team) -> str:
    """The same in every worktree, or a file that is put in another would pass for a new team's."""
    return str(root_of(team.root))


def _commands(member: Member) -> Commands:
    """All that decides what runs."""
    place = {key: value for key, value in (("host", member.host), ("cwd", member.cwd)) if value}
    return {"command": shlex.join(member.argv), "setup": member.setup, **place}


def _difference(name: str, before: Commands, now: Commands) -> list[str]:
    """Each value stays on one line, so that no part of it can pass for another or scroll out of sight."""
    lines = [f"  [agents.{name}]"]
    for key in before | now:
        if before.get(key) != now.get(key):
            sides = (("-", before.get(key)), ("+", now.get(key)))
            lines += [f"{sign} {key} = {printable(value)}" for sign, value in sides if value]
    return lines
