"""Finds the records that one agent wrote, among those of all agents of its kind.

Each way rests on proof that the records are this agent's. Being the newest file in its folder is no proof.
"""

import contextlib
import glob
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from rsup.config.launch_rules import Transcript, expand
from rsup.supervisor import system
from rsup.supervisor.state.transcript_rules import values

LONGEST_LINE = 64 << 20
REMEMBERED = 4096  # bytes
PROMPT_TO_LOG = 2.0  # seconds; a prompt is stored up to 0.1 s before its turn is logged, longer under load
Record = tuple[str, object]  # with the file or session that holds it


class Tail:
    """The whole lines that a growing file has gained. One longer than `LONGEST_LINE` comes in pieces.

    A file that no longer holds what was last read from it has been cut or replaced, and is read from its start.
    """

    def __init__(self, path: str, from_end: bool = False) -> None:
        self._path, self._offset, self._last = path, 0, b""
        if from_end:
            with contextlib.suppress(OSError), open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - REMEMBERED))
                self._last, self._offset = file.read(), file.tell()

    def lines(self) -> Iterator[str]:
        with contextlib.suppress(OSError), open(self._path, "rb") as file:
            file.seek(self._offset - len(self._last))
            if file.read(len(self._last)) != self._last:
                self._offset, self._last = file.seek(0), b""
            while (line := file.readline(LONGEST_LINE)).endswith(b"\n") or len(line) == LONGEST_LINE:
                self._offset, self._last = self._offset + len(line), line[-REMEMBERED:]
                yield line.decode(errors="replace")


class Source:
    def __init__(self, rules: Transcript, names: Mapping[str, str], since: float) -> None:
        self.found = False
        self.current: str | None = None  # the file in use, where the agent says which
        self._rules, self._names, self._since = rules, names, since
        self._mark = expand(rules.mark, names)
        self._literal = {name: glob.escape(value) for name, value in names.items()}
        self._tails: dict[str, Tail] = {}

    def records(self, pids: Sequence[int]) -> Iterator[Record]:
        for path in self._paths(pids):
            for line in self._tails.setdefault(path, Tail(path)).lines():
                if self._is_ours(path, line):
                    self.found = True
                    yield path, _parse(line)

    def _paths(self, pids: Sequence[int]) -> Sequence[str]:
        raise NotImplementedError

    def _is_ours(self, path: str, line: str) -> bool:
        return True


class Pointer(Source):
    """A file named after the agent's process id holds the id of its conversation."""

    def _paths(self, pids: Sequence[int]) -> Sequence[str]:
        previous = self.current
        if conversation := next(filter(None, map(self._conversation, pids)), None):
            self.found = True
            pattern = expand(self._rules.path, {**self._literal, "id": glob.escape(conversation)})
            if not (previous and fnmatchcase(previous, pattern) and os.path.exists(previous)):
                self.current = next(glob.iglob(pattern), "")
        return list(dict.fromkeys(filter(None, [previous, self.current])))

    def _conversation(self, pid: int) -> str | None:
        try:
            text = Path(expand(self._rules.lookup, {**self._names, "pid": str(pid)})).read_text("utf-8", "replace")
        except OSError:
            return None
        return next(map(str, values(_parse(text), self._rules.id)), None)


class Open(Source):
    """The agent holds its files open. Only the first process that has any counts: a later one is a nested agent."""

    _written: Sequence[str] = ()

    def _paths(self, pids: Sequence[int]) -> Sequence[str]:
        pattern = expand(self._rules.path, self._literal)
        for pid in pids:
            # A picker of past conversations opens other agents' files, to read.
            if written := [path for path in system.files_written(pid) if fnmatchcase(path, pattern)]:
                self._written = written
                break
        return self._written  # after its exit too, for its last words


class Marked(Source):
    """The agent records what it was told at launch. A file is its own while the latest such line has its mark."""

    def __init__(self, rules: Transcript, names: Mapping[str, str], since: float) -> None:
        super().__init__(rules, names, since)
        self._owned: dict[str, bool] = {}
        self._first_lines: dict[str, str] = {}

    def records(self, pids: Sequence[int]) -> Iterator[Record]:
        for path, record in super().records(pids):
            if first := self._first_lines.pop(path, None):  # it names the conversation, ahead of any mark
                yield path, _parse(first)
            yield path, record

    def _paths(self, pids: Sequence[int]) -> Sequence[str]:
        paths = glob.iglob(expand(self._rules.path, self._literal))
        return [path for path in paths if _modified(path) >= self._since - 2]  # some file systems round

    def _is_ours(self, path: str, line: str) -> bool:
        if path not in self._owned:
            self._owned[path], self._first_lines[path] = False, line
        if self._rules.marked_line and self._rules.marked_line.search(line):
            self._owned[path] = self._mark in line
        return self._owned[path]


class Logged(Source):
    """All agents share a database and a log. The mark shows which run in the log is ours, and the run its sessions."""

    def __init__(self, rules: Transcript, names: Mapping[str, str], since: float) -> None:
        super().__init__(rules, names, since)
        self._log = Tail(expand(rules.lookup, names), from_end=True)
        self._database = Path(expand(rules.path, names)).absolute()
        self._run: str | None = None
        self._cursors: dict[str, float] = {}  # our sessions, each with the time of the last row read
        self._shared: set[str] = set()  # the sessions in which other runs have spoken since ours began

    def records(self, pids: Sequence[int]) -> Iterator[Record]:
        for line in self._log.lines():
            with contextlib.suppress(ValueError):  # a time that two writers garbled
                self._note(line)
        if not self._cursors:
            return
        with (
            contextlib.suppress(sqlite3.Error),
            contextlib.closing(sqlite3.connect(f"{self._database.as_uri()}?mode=ro", uri=True, timeout=0.2)) as store,
        ):
            store.row_factory = sqlite3.Row
            store.text_factory = lambda text: text.decode(errors="replace")
            for session, after in self._cursors.items():
                for row in store.execute(self._rules.query, {"session": session, "after": after}):
                    self._cursors[session] = max(self._cursors[session], row[self._rules.time[0]])
                    yield session, dict(row)

    def _note(self, line: str) -> None:
        marked, in_session = self._rules.marked_line, self._rules.session_line
        if not self._run and self._mark in line and marked and (found := marked.search(line)):
            self._run, self.found = found["run"], True  # only the first: a nested agent inherits the mark
        elif in_session and (found := in_session.search(line)):
            if found["run"] == self._run:
                # What another agent said in this session before ours took it up is not ours.
                began = datetime.fromisoformat(found["time"]).timestamp() - PROMPT_TO_LOG
                self._cursors.setdefault(found["session"], began if found["session"] in self._shared else self._since)
            else:
                self._shared.add(found["session"])
                self._cursors.pop(found["session"], None)


def _parse(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _modified(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0.0


SOURCES = {"pointer": Pointer, "open": Open, "marked": Marked, "logged": Logged}
