"""Program status reports (OSC 7501), in which a program says what it is doing.

A report that is malformed or names an unknown state is no report: it must never pass for `idle`.
"""

import binascii
from functools import lru_cache
from typing import NamedTuple

SUPPORTED = b"\x1b]7501;?\x1b\\"
CLEAR = b"\x1b]7501;state=clear\x1b\\"
STATES = frozenset({"idle", "working", "blocked", "done", "error", "clear"})
MAX_REPORT_BYTES = 4096


class Report(NamedTuple):
    """One report. Without an `id` it is about the program as a whole. Its text is untrusted."""

    state: str
    app: str | None = None
    kind: str | None = None
    message: str | None = None
    id: str | None = None
    progress: int | None = None


@lru_cache(maxsize=16)  # agents repeat theirs
def parse_report(body: bytes) -> Report | None:
    """Read what stands between `OSC 7501 ;` and the terminator."""
    if len(body) > MAX_REPORT_BYTES:
        return None
    pairs = (pair.partition("=") for pair in body.decode(errors="replace").split(":"))
    fields = {key: value for key, _, value in pairs if value}
    if fields.get("state") not in STATES:
        return None
    progress = fields.get("progress", "")
    return Report(
        state=fields["state"],
        app=fields.get("app"),
        kind=fields.get("kind"),
        message=_message(fields.get("msg", "")),
        id=fields.get("id"),
        progress=int(progress) if progress.isdecimal() and len(progress) <= 3 else None,
    )


def _message(encoded: str) -> str | None:
    try:
        # Padding is optional on the wire, and the decoder ignores any that is spare.
        return binascii.a2b_base64(encoded + "==").decode(errors="replace") or None
    except ValueError:
        return None
