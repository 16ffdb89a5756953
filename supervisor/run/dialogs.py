"""Shows the agent's open dialog to the user elsewhere, and answers it for them only while that same dialog is open."""

import zlib

from rsup.config.states import State
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.run.parts import Parts
from rsup.supervisor.state.dialog import Dialog, next_key, read_dialog
from rsup.supervisor.wire.lines import Json

KEY_PATIENCE = 2.0


class Dialogs:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._listed: str | None = None  # the id of the dialog that `rsup asks` showed last

    def describe(self) -> Json | None:
        dialog = self._open()
        self._listed = dialog and self._id(dialog)
        return dialog and {"dialog": self._listed, **dialog._asdict(), "since": self._parts.observer.since}

    async def answer(self, choice: str, wanted: str | None) -> Json:
        observer, keyboard = self._parts.observer, self._parts.keyboard
        if not (dialog := self._open()):
            raise RsupError("no dialog is open, so nothing was pressed")
        wanted, self._listed = wanted or self._listed or self._id(dialog), None
        self._require(wanted)
        index = _index(dialog, choice)
        with keyboard.borrowing(), observer.looking_closely():
            for _ in range(len(dialog.choices) + 1):
                now = self._require(wanted)
                assert observer.profile  # only a profile can read a dialog
                self._parts.display.to_agent.write(next_key(now, observer.profile, index))
                moved = await observer.read.until(lambda: self._read() != now, KEY_PATIENCE)
                if now.selected == index:
                    return {"question": dialog.question, "choice": dialog.choices[index]}
                if not moved:
                    break
                await observer.read.until(self._read, KEY_PATIENCE)  # it may be half drawn
        raise RsupError("the dialog did not follow the arrow keys, so Enter was not pressed; use `rsup attach`")

    def _require(self, wanted: str) -> Dialog:
        dialog = self._open()
        if not dialog or self._id(dialog) != wanted:
            raise RsupError("that dialog is no longer open, so nothing was answered; see `rsup asks`")
        return dialog

    def _open(self) -> Dialog | None:
        self._parts.observer.look()
        return self._read()

    def _read(self) -> Dialog | None:
        observer = self._parts.observer
        if observer.state is not State.PROMPT:
            return None
        dialog = read_dialog(observer.view, observer.profile) if observer.profile else None
        report = observer.view.report
        return dialog or Dialog((report and report.message) or "(rsup cannot read this dialog)", (), None, "")

    def _id(self, dialog: Dialog) -> str:
        """Differs for another dialog, and for the same question asked again."""
        return f"ask_{zlib.crc32(repr((self._parts.observer.since, dialog._replace(selected=None))).encode()):08x}"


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
