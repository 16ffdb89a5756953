"""What has changed in a checkout: committed or not, and in new files too, since it forked from the main checkout.

The checkout's own index is never touched, so an agent's git commands meet no lock.
"""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from rsup.supervisor.errors import RsupError

PATIENCE = 10.0  # for each git command
LARGEST_DIFF = 2 << 20  # bytes
# An agent can write hooks into its checkout, and looking at its work should run none of them.
GIT = ("git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")


def count(checkout: str) -> str:
    """The lines added and removed, such as `+12 -3`. Empty if nothing has changed, or git cannot tell."""
    with suppress(RsupError, OSError):
        if summary := _diff(checkout, "--shortstat"):
            added, removed = (re.search(rf"(\d+) {word}", summary) for word in ("insertion", "deletion"))
            return f"+{added[1] if added else 0} -{removed[1] if removed else 0}"
    return ""


def diff(checkout: str) -> str:
    return _diff(checkout, "--stat=78", "--patch")


def _diff(checkout: str, *flags: str) -> str:
    with tempfile.TemporaryDirectory(prefix="rsup-") as folder:
        own_index = Path(checkout, _git(checkout, "rev-parse", "--git-path", "index").strip())
        index = f"{folder}/index"
        with suppress(FileNotFoundError):  # a new repository has none
            shutil.copy2(own_index, index)
        with suppress(RsupError):  # a file that cannot be added must not hide the rest
            _git(checkout, "add", "--intent-to-add", "--ignore-errors", ".", index=index)
        plain = ("--no-color", "--no-ext-diff", "--no-textconv")
        return _git(checkout, "diff", *plain, *flags, _base(checkout), "--", index=index)


def _base(checkout: str) -> str:
    for words in (("merge-base", "HEAD", "main-worktree/HEAD"), ("rev-parse", "--verify", "HEAD")):
        with suppress(RsupError):
            return _git(checkout, *words).strip()
    return _git(checkout, "hash-object", "-t", "tree", os.devnull).strip()  # nothing has been committed yet


def _git(checkout: str, *words: str, index: str | None = None) -> str:
    env = os.environ | {"LC_ALL": "C"} | ({"GIT_INDEX_FILE": index} if index else {})
    with tempfile.TemporaryFile() as output:
        try:
            argv = [*GIT, "-C", checkout, *words]
            done = subprocess.run(
                argv, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, timeout=PATIENCE
            )
        except subprocess.TimeoutExpired:
            raise RsupError(f"`git {words[0]}` took over {PATIENCE:.0f} s in {checkout}") from None
        if done.returncode:
            raise RsupError(f"`git {words[0]}` failed in {checkout}: {os.fsdecode(done.stderr).strip()}")
        output.seek(0)
        text = output.read(LARGEST_DIFF).decode(errors="replace")
        return text + "\n… the rest is left out" if output.read(1) else text
