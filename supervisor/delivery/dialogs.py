"""Shows the agent's open dialog to the user elsewhere, and answers it for them only while that same dialog is open."""

import time
import zlib

import trio

from rsup.config.states import State
from rsup.supervisor.delivery.scheduler import KEY_QUIET
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.requests.control import DRAW_TIME
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.state.dialog import Dialog, next_key, read_dialog
from rsup.supervisor.wire.lines import Json

KEY_PATIENCE = 4.0
KEY_GAP = 0.1  # an agent may draw a move before it is ready for the next key
DEAF_TIME = 0.4  # an agent may ignore keys for the first 0.15 s of a dialog


class Dialogs:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._one_at_a_time = trio.Lock()
        self._answers = 0
        self._first_seen = ("", 0.0)  # the latest dialog's id, and when

    def describe(self) -> Json | None:
        if not (dialog := self._open()):
            return None
        shown = {field: getattr(dialog, field) for field in ("question", "detail", "choices", "selected")}
        return {"dialog": self._id(dialog), **shown, "since": self._parts.monitor.since}

    async def answer(self, choice: str, wanted: str | None) -> Json:
        if not wanted and self._open():
            with self._parts.monitor.looking_closely():
                await self._parts.monitor.read.until(
                    self._is_drawn, self._parts.monitor.since + DRAW_TIME - time.time()
                )
        if not (dialog := self._open()):
            raise RsupError("no dialog is open, so nothing was pressed")
        wanted, keyboard = wanted or self._id(dialog), self._parts.keyboard
        async with self._one_at_a_time:
            # The user's last key may have answered it, and not be drawn yet.
            ready_at = max(keyboard.typed_at + KEY_QUIET, self._first_seen[1] + DEAF_TIME)
            await trio.sleep(max(ready_at - time.monotonic(), 0))
            index = _index(self._require(wanted), choice)
            with keyboard.borrowing(), self._parts.monitor.looking_closely():
                await self._pick(wanted, index, len(dialog.choices))
        return {"question": dialog.question, "choice": dialog.choices[index]}

    async def _pick(self, wanted: str, index: int, most_moves: int) -> None:
        """Each key is written in the same instant as a look that finds the wanted dialog."""
        monitor = self._parts.monitor
        for _ in range(most_moves + 1):
            now, starts = self._require(wanted), monitor.starts
            assert monitor.profile  # only a profile can read a dialog
            self._parts.output.to_agent.write(next_key(now, index))
            self._answers += now.selected == index
            changed = await monitor.read.until(lambda: self._read() != now or monitor.starts != starts, KEY_PATIENCE)
            if now.selected == index and changed:
                return
            if now.selected == index:
                raise RsupError("Enter was pressed, but the dialog looks as it did; see `rsup asks` or `rsup capture`")
            if not changed:
                break
            await trio.sleep(KEY_GAP)
            await monitor.read.until(lambda: self._is_whole(wanted), KEY_PATIENCE)
        raise RsupError("the dialog did not follow the arrow keys, so Enter was not pressed; use `rsup attach`")

    def _is_drawn(self) -> bool:
        dialog = self._read()
        return not dialog or bool(dialog.choices)

    def _is_whole(self, wanted: str) -> bool:
        dialog = self._read()
        return bool(dialog and dialog.selected is not None and self._id(dialog) == wanted)

    def _require(self, wanted: str) -> Dialog:
        dialog = self._open()
        if not dialog or self._id(dialog) != wanted:
            raise RsupError("that dialog is no longer open, or was typed in, so nothing was answered; see `rsup asks`")
        return dialog

    def _open(self) -> Dialog | None:
        self._parts.monitor.look()
        dialog = self._read()
        if dialog and self._id(dialog) != self._first_seen[0]:
            self._first_seen = (self._id(dialog), time.monotonic())
        return dialog

    def _read(self) -> Dialog | None:
        monitor = self._parts.monitor
        if monitor.state is not State.PROMPT:
            return None
        # Until the dialog has taken the composer's place, what looks like choices is part of the conversation.
        drawn = monitor.reading.composer is None
        dialog = read_dialog(monitor.view, monitor.profile) if monitor.profile and drawn else None
        report = monitor.view.report
        return dialog or Dialog((report and report.message) or "(rsup cannot read this dialog)", (), None, "")

    def _id(self, dialog: Dialog) -> str:
        """Differs for another dialog, and for the same question asked again, which may follow with no gap."""
        monitor = self._parts.monitor
        moment = (monitor.since, monitor.starts, self._parts.keyboard.typed_at, self._answers)
        return f"ask_{zlib.crc32(repr((moment, dialog._replace(selected=None))).encode()):08x}"


def _index(dialog: Dialog, choice: str) -> int:
    """A choice by its number, its text, or the start of its text."""
    texts, given = [text.lower() for text in dialog.choices], choice.strip().lower()
    if not texts:
        raise RsupError("this dialog has no choices that rsup can read; use `rsup attach`")
    numbers = [str(number) for number in range(1, len(texts) + 1)]
    for exact in (numbers, texts):
        if given in exact:
            return exact.index(given)
    matching = [index for index, text in enumerate(texts) if given and text.startswith(given)]
    if len(matching) != 1:
        listed = "; ".join(f"{number}. {text}" for number, text in zip(numbers, dialog.choices, strict=True))
        raise UsageError(f"{choice!r} is not exactly one of the choices: {listed}")
    return matching[0]
