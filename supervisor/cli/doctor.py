"""`rsup doctor`."""

import sys

import click

from rsup.supervisor import durations
from rsup.supervisor.cli.common import caller, json_option, parsed_by, say, say_json
from rsup.supervisor.doctor import agents, files, hosts
from rsup.vt.text import printable


@click.command()
@click.option(
    "--timeout",
    metavar="DURATION",
    default="15s",
    show_default=True,
    callback=parsed_by(durations.parse),
    help="How long the hosts get to answer, and the agents to print their versions.",
)
@json_option
def doctor(timeout: float, as_json: bool) -> None:
    """Check rsup's folders, settings, store and sockets, each host, and each installed agent's version.

    It changes nothing, and says how to fix what it finds. It exits 1 on a problem, and 0 on a warning.

    \b
    Example:
      rsup doctor --json | jq -r '.[] | select(.level != "ok") | .fix'
    """
    user = caller()
    far = [] if user.door else hosts.check(user.roster, timeout)  # the hosts are the user's alone
    findings = [*files.check(user.roster), *far, *agents.check(timeout)]
    if as_json:
        say_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            say(f"{finding.level:9}{printable(finding.subject)}: {printable(finding.text)}")
            if finding.fix:
                say(f"{'':9}fix: {printable(finding.fix)}")
    sys.exit(int(any(finding.level == "problem" for finding in findings)))
