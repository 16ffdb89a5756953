"""The `ssh` command, the only transport. The user's own config, keys, agent and jump hosts apply."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rsup.supervisor.errors import RsupError, Unreachable, UsageError
from rsup.supervisor.hosts import codec, records
from rsup.supervisor.hosts.records import Hello, Malformed, Record, Refusal
from rsup.supervisor.hosts.stream import Stream
from rsup.supervisor.store.hosts import Host
from rsup.vt.text import printable

HELLO_PATIENCE = 30.0
EXIT_PATIENCE = 0.5
FAILED = 255  # the exit status of ssh itself
USAGE_ERROR, NOT_FOUND = 2, 127  # the exit statuses of an rsup with no `link`, and of a shell with no rsup
# A config that was written for logging in may run a command, or forward ports that a login already holds.
ALWAYS = ("-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes", "-o", "ConnectTimeout=10")
# It lends the far side no agent and no display. It uses a shared connection, but never owns one that others need.
NO_TERMINAL = (
    "-T",
    "-a",
    "-x",
    "-o",
    "ControlMaster=no",
    "-o",
    "PermitLocalCommand=no",
    "-o",
    "ServerAliveInterval=15",
)
# What ssh adds after a jump host or a ProxyCommand has given the cause.
AFTERMATH = re.compile(r"kex_exchange_identification|Connection closed by UNKNOWN|stdio forwarding failed")
NO_SSH = "there is no ssh command on this machine; install OpenSSH"
INSTALL = "Install rsup there as its README says, for example with `uv tool install .` in a copy of its source"


def command(destination: str, words: Sequence[str], *options: str) -> list[str]:
    return ["ssh", *ALWAYS, *options, "--", destination, shlex.join(words)]


def at_terminal(host: Host, words: Sequence[str]) -> list[str]:
    """The far rsup in this terminal. With no escape character, every key reaches it."""
    assert host.destination
    return command(host.destination, [host.program, *words], "-t", "-e", "none", "-o", "LogLevel=ERROR")


@contextmanager
def connect(host: Host, patience: float = HELLO_PATIENCE, hangup: int | None = None) -> Iterator[tuple[Stream, Hello]]:
    """A connection to the far rsup, for which nothing asks for a password. Its failures come in ssh's own words."""
    assert host.destination
    argv = command(host.destination, [host.program, "link"], *NO_TERMINAL, "-o", "BatchMode=yes")
    # The ssh to a jump host does not inherit BatchMode, so it gets neither a terminal nor a window to ask in.
    env = {**os.environ, "SSH_ASKPASS_REQUIRE": "never", "DISPLAY": ""}
    try:
        pipe = subprocess.PIPE
        ssh = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True)
    except FileNotFoundError:
        raise Unreachable(NO_SSH) from None
    with ssh:
        assert ssh.stdin and ssh.stdout and ssh.stderr
        stream = Stream(ssh.stdout.fileno(), ssh.stdin.fileno(), ssh.stderr.fileno())
        try:
            hello = _greeted(host, stream.next(patience, hangup))
            stream.error_output = b""  # a banner and the shell's noise are not the cause of a later failure
            yield stream, hello
        except Unreachable as error:
            with suppress(subprocess.TimeoutExpired):
                ssh.wait(EXIT_PATIENCE)
            stream.read_errors()
            raise Unreachable(_cause(host, ssh.returncode, stream.error_output) or str(error)) from None
        finally:
            ssh.kill()


def accepted(record: Record) -> Record:
    """The record, unless it is a refusal, which is raised."""
    if isinstance(record, Refusal):
        text = printable(record.body[:4096].decode(errors="replace"), keep_lines=True)
        raise (UsageError if record.exit_code == UsageError.exit_code else RsupError)(text)
    return record


def last_words(error_output: bytes) -> str:
    lines = [line.strip() for line in error_output.decode(errors="replace").splitlines() if line.strip()]
    telling = [line for line in lines if not AFTERMATH.match(line)] or lines[:1]
    return printable(" / ".join(telling[-2:]))[-codec.LONGEST_TEXT :]


def _greeted(host: Host, record: Record) -> Hello:
    if not isinstance(hello := accepted(record), Hello):
        raise Malformed("it did not greet")
    if hello.version != records.VERSION:
        older = f"on {host.name}" if hello.version < records.VERSION else "on this machine"
        raise RsupError(
            f"its rsup speaks version {hello.version}, and this one {records.VERSION}. Upgrade rsup {older}"
        )
    return hello


def _cause(host: Host, status: int | None, error_output: bytes) -> str:
    again = f"then run `rsup host add {host.name}` again"
    if status == NOT_FOUND:
        return f"{host.program} is no longer there. {INSTALL}, {again}"
    if status == USAGE_ERROR and b"No such command" in error_output:
        return f"{host.program} is too old to link machines. {INSTALL}, with --reinstall, {again}"
    return last_words(error_output)
