"""What `rsup top` opens over its conversation, below the agent's screen: a line to type, a dialog, a whole message."""

from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.events import Key, Paste
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from rsup.supervisor.requests.asks import OpenDialog
from rsup.vt.text import printable

T = TypeVar("T")


def plain(text: str) -> Content:
    return Content(printable(text, keep_lines=True))


class Prompt(ModalScreen[T]):
    """Esc closes it with no result."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def box(self, title: str, hint: str) -> Vertical:
        box = Vertical(classes="box")
        box.border_title, box.border_subtitle = plain(title), hint
        return box


class Line(Input):
    def on_paste(self, event: Paste) -> None:
        """Left alone, it would keep only the first line."""
        event.prevent_default().stop()
        self.insert_text_at_cursor(printable(" ".join(event.text.splitlines())))


class Write(Prompt[str]):
    def __init__(self, heading: str, text: str) -> None:
        super().__init__()
        self._heading, self._text = heading, text

    def compose(self) -> ComposeResult:
        with self.box(self._heading, "enter sends · esc closes"):
            yield Line(self._text, compact=True, select_on_focus=False)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() and self.is_current:
            self.dismiss(event.value)


class Choose(Prompt[int]):
    """Its result is a choice's number. None is highlighted at first, so that a stray Enter picks nothing."""

    def __init__(self, dialog: OpenDialog) -> None:
        super().__init__()
        self._dialog = dialog

    def compose(self) -> ComposeResult:
        dialog = self._dialog
        with self.box(f"{dialog['name']} asks", "a number, or arrows and enter · esc closes"):
            yield Static(plain(f"{dialog['question']}\n{dialog['detail']}".strip()))
            choices = [plain(f"{number}. {text}") for number, text in enumerate(dialog["choices"], 1)]
            yield OptionList(*choices, compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = None

    def on_key(self, event: Key) -> None:
        if event.key in [str(index + 1) for index in range(len(self._dialog["choices"]))] and self.is_current:
            self.dismiss(int(event.key))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_current:
            self.dismiss(event.option_index + 1)


class Read(Prompt[None]):
    def __init__(self, heading: str, text: str) -> None:
        super().__init__()
        self._heading, self._text = heading, text

    def compose(self) -> ComposeResult:
        with self.box(self._heading, "arrows scroll · esc closes"), VerticalScroll():
            yield Static(plain(self._text))
