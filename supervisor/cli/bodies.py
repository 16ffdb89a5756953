"""A message's body from the command line: its words, and the content of standard input or a file."""

import os
import re
import select
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import click

from rsup.supervisor.cli.common import say
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.messages import guards, labels

NOT_UTF8 = (
    "rsup: warning: this is not UTF-8 text, so its recipient is told so and gets the exact bytes in a file."
    " To send it as text, convert it first, as with: iconv -f UTF-16 -t UTF-8"
)

stdin_option = click.option("--stdin", is_flag=True, help="Send standard input, after TEXT if there is any.")
file_option = click.option("--file", type=click.Path(), help="Send this file's content, after TEXT if there is any.")


class TakesText(click.Command):
    """A command whose text may start with a dash, and whose `--wait` has a value only after `=`."""

    ignore_unknown_options = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags_end = args.index("--") if "--" in args else len(args)
        names = {name for parameter in self.get_params(ctx) for name in parameter.opts}
        ctx.meta["strange flags"] = [
            word
            for word in args[:flags_end]
            if re.fullmatch(r"--[a-z][\w-]*(=\S*)?", word) and word.partition("=")[0] not in names
        ]
        ctx.meta["after --wait"] = next((word for before, word in pairwise(args[:flags_end]) if before == "--wait"), "")
        bare_wait = ["--wait=" if word == "--wait" and word in names else word for word in args[:flags_end]]
        return super().parse_args(ctx, [*bare_wait, *args[flags_end:]])


def text_of(words: Sequence[str]) -> str:
    """One word is the text, whatever it looks like. Among several, one that looks like a flag is a mistyped flag."""
    strange = click.get_current_context().meta["strange flags"]
    if strange and list(words) != strange[:1]:
        raise UsageError(
            f"no such flag: {strange[0]}. Nothing was sent; if it is part of the text, quote the whole text"
        )
    return " ".join(words)


def read_body(words: Sequence[str], stdin: bool, file: str | None) -> bytes:
    text = os.fsencode(text_of(words))
    if file == "":
        raise UsageError("the path after --file is empty, so nothing was sent")
    if stdin and file:
        raise UsageError("give --stdin or --file, not both")
    if not stdin and not file:
        if _has_piped_input():
            say("rsup: warning: piped input is not sent without --stdin", err=True)
        return _checked(text)
    try:
        with open(file or 0, "rb", closefd=bool(file)) as source:
            content = source.read(guards.LARGEST_BODY + 1)
    except OSError as error:
        raise RsupError(f"cannot read {file or 'standard input'}: {error.strerror}; nothing was sent") from None
    if text.strip() and not content:
        say(f"rsup: warning: {file or 'standard input'} is empty, so only the text is sent", err=True)
    return _checked(b"\n\n".join(part for part in (text, content) if part))


def _checked(body: bytes) -> bytes:
    guards.check_body(body)
    if not labels.is_utf8(body):
        say(NOT_UTF8, err=True)
    return body


def _has_piped_input() -> bool:
    """Looks without reading: the input may belong to a loop around this command."""
    with suppress(OSError):
        found = os.fstat(0)
        if stat.S_ISFIFO(found.st_mode):
            import fcntl
            import termios

            # Readable with nothing waiting is the end. Count last, because input can come between the two looks.
            return not select.select([0], [], [], 0)[0] or any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
        return stat.S_ISREG(found.st_mode) and found.st_size > os.lseek(0, 0, os.SEEK_CUR)
    return False
