"""`rsup run`, `attach`, `stop` and `resume`."""

import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

import click

from rsup.config import paths, settings
from rsup.config.paths import Roster
from rsup.supervisor.cli.common import caller, complete_names, name_argument, own_channel_option, say, user_only
from rsup.supervisor.client import relay, tty
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.keyboard.prefix import parse_prefix
from rsup.supervisor.messages import address, naming, roll
from rsup.supervisor.session.spawn import Order, start
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.peers import Peer
from rsup.supervisor.wire import last_terminal, lines, link

detach_option = click.option("--detach", "-d", is_flag=True, help="Start it with no terminal, and print its name.")


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", help="Its name, in place of cc1, cx1, ...")
@click.option("--kind", help="The profile to use, if COMMAND does not tell.")
@detach_option
@own_channel_option
@click.option("--notify", is_flag=True, help="Type only a notice of mail; the agent runs `rsup inbox`.")
@click.option(
    "--record", type=click.Path(dir_okay=False, resolve_path=True), help="Write its output there as an asciicast."
)
@click.argument("argv", metavar="COMMAND [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED)
def run(
    argv: tuple[str, ...],
    name: str | None,
    kind: str | None,
    detach: bool,
    channel: str | None,
    notify: bool,
    record: str | None,
) -> None:
    """Start an agent that can send and receive messages. Everything after COMMAND is the agent's.

    Inside it, `#cx1 hello` at an empty composer writes to cx1, and Ctrl-\\ then d detaches.

    \b
    Examples:
      rsup run claude
      rsup run -d --name reviewer codex --model gpt-5
    """
    name = naming.valid_name(name) if name is not None else None
    _require_program(argv[0])
    if not detach and not _at_terminal():
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the program would inherit that
            signal.signal(number, signal.SIG_DFL)
        os.execvp(argv[0], argv)
    _launch(Order(caller().roster, argv, name, kind and kind.lower(), channel, notify, record), detach)


@click.command()
@name_argument
def attach(name: str) -> None:
    """Bring an agent up in this terminal.

    After the prefix key, Ctrl-\\ by default: d detaches, n and p go to the next and previous agent, a goes to one
    that needs you, and s asks for a name. Press the prefix twice to send it to the agent.

    \b
    Example:
      rsup attach cx1
    """
    user_only("attaching")
    if not _at_terminal():
        raise RsupError(f"attaching needs a terminal; `rsup capture {name}` prints the screen")
    if os.environ.get("RSUP_DOOR"):
        raise RsupError("this shell runs under rsup; switch with the prefix key, or detach first")
    roster = caller().roster
    _sit(roster, *_connect(name))


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, shell_complete=complete_names)
@click.option("--all", "everyone", is_flag=True, help="Every running agent.")
def stop(names: tuple[str, ...], everyone: bool) -> None:
    """End agents, politely and then firmly, with every process that they started. Their mail waits.

    \b
    Example:
      rsup stop --all
    """
    from rsup.supervisor.requests.stop import stop_agents

    _require_names_or_all(names, everyone)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # this may run in one of the shells that it ends
    stopped = caller().call(stop_agents, names=names)
    say("\n".join(f"{name} stopped" for name in stopped) or "No agent is running.")


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, shell_complete=complete_names)
@click.option("--all", "everyone", is_flag=True, help="Every exited agent that still has its name.")
@detach_option
def resume(names: tuple[str, ...], everyone: bool, detach: bool) -> None:
    """Start exited agents again, each with its folder, arguments, conversation, name and mail.

    One agent comes up in this terminal; several start detached.

    \b
    Example:
      rsup resume --all
    """
    user_only("resuming an agent")
    _require_names_or_all(names, everyone)
    asker = caller()
    with asker.context() as context:
        chosen = [address.one(context.store, context.caller, name) for name in names]
        exited = [peer for peer in roll.everyone(context.store) if peer.command and not peer.running]
    failures = 0
    for peer in chosen or exited:
        try:
            _launch(_order_to_resume(asker.roster, peer), detach or len(names) != 1 or not _at_terminal())
        except (RsupError, OSError) as error:
            say(f"rsup: cannot resume {peer.name}: {error}", err=True)
            failures += 1
    if not chosen and not exited:
        say("No agent has exited.", err=True)
    sys.exit(bool(failures))


def _order_to_resume(roster: Roster, peer: Peer) -> Order:
    if not peer.command or peer.running:
        raise RsupError("it is running; use `rsup attach`" if peer.running else "rsup did not start it")
    if not os.path.isdir(peer.command["cwd"]):
        raise RsupError(f"its folder {peer.command['cwd']} is gone")
    os.chdir(peer.command["cwd"])
    os.environ["PWD"] = peer.command["cwd"]
    _require_program(peer.command["argv"][0])
    return Order(roster, tuple(peer.command["argv"]), kind=peer.command["kind"], resume=peer.id)


def _require_names_or_all(names: tuple[str, ...], everyone: bool) -> None:
    if bool(names) == everyone:
        raise UsageError("give a NAME, or --all")


def _require_program(command: str) -> None:
    if not shutil.which(command):
        exists = os.sep in command and os.path.exists(command)
        error = RsupError(f"{command}: {'not an executable file' if exists else 'command not found'}")
        error.exit_code = 126 if exists else 127  # as in a shell
        raise error


def _at_terminal() -> bool:
    return os.isatty(0) and os.isatty(1)


def _launch(order: Order, detach: bool) -> None:
    try:
        parse_prefix(settings.load().run.prefix_key)
    except ValueError as error:
        raise RsupError(f"{paths.settings_file()}: `run.prefix_key`: {error}") from None
    started = start(order if detach else order._replace(terminal=tty.describe()))
    if not detach:
        _sit(order.roster, started.connection, started.received)
    started.connection.close()
    _remember_terminal(order.roster)
    say(started.name)


def _remember_terminal(roster: Roster) -> None:
    if not os.environ.get("RSUP_DOOR"):  # or it is an agent's
        last_terminal.remember(roster, tty.variables())


def _connect(name: str) -> tuple[socket.socket, bytes]:
    with caller().context() as context:
        peer, deadline = address.one_running(context.store, context.caller, name), lines.deadline_in(link.PATIENCE)
        link.ask(context.store.roster, peer, "status")  # once continued, a stopped one would unseat its client
        with link.about(peer):
            connection = link.connect(context.store.roster.files(peer.id))
            reader = link.request(connection, "attach", tty.describe(), deadline)
            reader.answer(lines.deadline_in(link.PATIENCE))
    return connection, bytes(reader.rest)


def _sit(roster: Roster, connection: socket.socket, received: bytes) -> NoReturn:
    """Relay, from one agent to the next as the user switches, and end as the last of them says."""
    while (goodbye := relay.relay(connection, received)) and goodbye.get("switch"):
        connection, received = _connect(goodbye["switch"])
    if goodbye is None:
        with suppress(RsupError), Store(roster) as store:
            roll.everyone(store)  # settles its mail, and tells the senders
        raise RsupError("the supervisor died, and the agent with it; `rsup resume` starts it again")
    if "status" not in goodbye:
        _remember_terminal(roster)
        say(f"[{goodbye['note']}]", err=True)
    elif goodbye["status"] < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would be of the wrong program
        with suppress(OSError):
            signal.signal(-goodbye["status"], signal.SIG_DFL)
        os.kill(os.getpid(), -goodbye["status"])
    sys.exit(goodbye.get("status", 0))
