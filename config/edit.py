"""Changes one setting in the user's file, and replaces a user's file in one step.

tomli-w writes the new value, which is spliced into the text so that every other byte stays. No splice is trusted:
it counts only if the result parses to exactly the table that was meant.
"""

import contextlib
import errno
import fcntl
import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from rsup.config import paths, schema, settings
from rsup.config.schema import ConfigError, Table

ONE_LINE_VALUE = r"""(?:"(?:[^"\\\r\n]|\\.)*"|'[^'\r\n]*'|\[[^\]#\r\n]*\]|[^#,}\r\n]*[^#,}\s])"""


def set_value(path: Path, section: str, name: str, value: object) -> ConfigError | None:
    """Save one setting. A broken file is saved only if this mends a fault; one that remains is returned."""
    settings.build({section: {name: value}}, path)
    try:
        with _locked(paths.make_private(Path(os.path.realpath(path)).parent)):
            before = schema.read_text(path) if path.exists() else ""
            after = _with_value(before, section, name, value, path)
            remaining = _fault(schema.parse(after, path), path)
            if remaining and not _has_bad_value(before, section, name):
                raise ConfigError(f"{remaining}. Mend that first: nothing was changed")
            if after != before:
                replace_file(path, after.encode())
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    return remaining


def replace_file(path: Path, data: bytes) -> None:
    """Give the file that `path` leads to this content, whole or not at all. Its mode and owner stay."""
    target = Path(os.path.realpath(path))
    old = target.stat() if os.path.lexists(target) else None
    if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    if old and old.st_nlink > 1:
        raise OSError(errno.EMLINK, "the file has hard links, which replacing it would split; use symbolic links")
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".rsup-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if old:
                with contextlib.suppress(PermissionError):  # only root may give a file away
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            os.fsync(descriptor)
        os.replace(draft, target)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _with_value(text: str, section: str, name: str, value: object, path: Path) -> str:
    change = {section: {name: value}}
    bom, body = schema.BOM if text.startswith(schema.BOM) else "", text.removeprefix(schema.BOM)
    newline = "\r\n" if "\r\n" in body else "\n"
    old = _parsed(body)
    for attempt in (body, *_splices(body, section, name, value, newline)):
        new = _parsed(attempt)
        # A bad value can break the syntax too (`notify = yes`). Then the splice that cures it has nothing to match.
        if new is not None and _same(new, schema.overlay(new if old is None else old, change)):
            return bom + attempt
    table = schema.overlay(schema.parse(body, path), change)
    if "#" in body:
        raise ConfigError(f"{path}: setting `{section}.{name}` could drop a comment; change it in an editor")
    return bom + tomli_w.dumps(table).replace("\n", newline)


def _splices(text: str, section: str, name: str, value: object, newline: str) -> Iterator[str]:
    """`text` with the setting put in each place where it might belong."""
    pair = tomli_w.dumps({name: value}).removesuffix("\n")
    table, key = (rf"""["']?\b{re.escape(word)}["']?[ \t]*""" for word in (section, name))
    places = (
        (rf"{key}=[ \t]*({ONE_LINE_VALUE})", pair.partition(" = ")[2]),
        (rf"^[ \t]*\[[ \t]*{table}\][^\r\n]*()", newline + pair),
        (rf"^[ \t]*{table}\.[^\r\n]*()", f"{newline}{section}.{pair}"),
        (rf"^[ \t]*{table}=[ \t]*\{{()", f" {pair},"),
    )
    for pattern, insert in places:
        for found in re.finditer(pattern, text, re.MULTILINE):
            yield text[: found.start(1)] + insert + text[found.end(1) :]
    gap = "" if not text else newline if text.endswith("\n") else newline * 2
    yield text + gap + tomli_w.dumps({section: {name: value}}).replace("\n", newline)


def _parsed(text: str) -> Table | None:
    try:
        return schema.parse(text, "")
    except ConfigError:
        return None


def _same(one: Table, other: Table) -> bool:
    """Stricter than `==`, to which `true` is 1, and kinder to `nan`."""
    return json.dumps(one, sort_keys=True, default=str) == json.dumps(other, sort_keys=True, default=str)


def _fault(table: Table, source: object) -> ConfigError | None:
    try:
        settings.build(table, source)
    except ConfigError as error:
        return error
    return None


def _has_bad_value(text: str, section: str, name: str) -> bool:
    table = _parsed(text)
    if table is None:
        return True
    values = table.get(section, {})
    own = {name: values[name]} if isinstance(values, dict) and name in values else {}
    return not isinstance(values, dict) or _fault({section: own}, "") is not None
