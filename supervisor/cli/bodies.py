"""A message's body from the command line: its words, and the content of standard input or a file."""

import codecs
import os
import select
import stat
from contextlib import suppress

from rsup.supervisor.cli.printing import say
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.messages import guards, labels

NOT_UTF8 = (
    "rsup: warning: this is not UTF-8 text, so its recipient is told so and gets the exact bytes in a file."
    " To send it as text, convert it first, as with: iconv -f UTF-16 -t UTF-8"
)


def read_body(words: str, stdin: bool = False, file: str | None = None) -> bytes:
    text = os.fsencode(words)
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
    if text:  # in the middle of a body, a byte-order mark would be a hidden character
        content = content.removeprefix(codecs.BOM_UTF8)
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
