"""The line that `#` opens. It ends as a message, as the agent's own text after all, or canceled.

Until its first word proves to be an address, the keys are kept as they came, to be given back byte for byte.
"""

from typing import NamedTuple

from rsup.supervisor.keyboard.actions import Context, Send
from rsup.supervisor.keyboard.address import address_of, first_word, may_become_address, meant_name
from rsup.supervisor.keyboard.editor import ERASES, LIMIT, MOVES, Editor
from rsup.vt.keys import PASTE_END, PASTE_START, Event, Kind

CANCEL_KEYS = frozenset({"esc", "ctrl-c"})
ENTER_KEYS = frozenset({"enter", "ctrl-j"})
GIVE_BACK_KEY = "ctrl-t"
GIVE_BACK_HINT = f"{GIVE_BACK_KEY}: give the line to this agent"


class Close(NamedTuple):
    give_back: bytes = b""  # text for the agent
    unused: bool = False  # the key that closed the line is for the agent too


class PeerLine:
    def __init__(self, opened_by: bytes) -> None:
        self.editor = Editor()
        self.settled = False  # only the user gives the line back now, so an address can be mended in peace
        self._keys = bytearray(opened_by)  # the keys that would type the line, while `_edited` is false
        self._edited = self._pasted = False

    def press(self, event: Event, context: Context) -> Send | Close | None:
        editor = self.editor
        editor.error = ""
        if event.key in CANCEL_KEYS or (event.key in ("backspace", "ctrl-h") and not editor.text):
            return Close()
        if event.key in ENTER_KEYS:
            return self._enter(context)
        if event.key == GIVE_BACK_KEY:
            return self._give_back(context)
        if event.key == "tab" and editor.complete(self._names(context), " "):
            self._edit()
        elif event.key == "tab" and (meant := meant_name(editor.text, context)):
            editor.before, editor.after = meant + editor.text.removeprefix(first_word(editor.text)), ""
            self._edit()
        elif editor.edit(event):
            self._record(event)
        elif self.settled or address_of(editor.text, context):
            return None
        else:
            return self._give_back(context, unused=True)
        if event.kind is Kind.PASTE:
            return self._long_paste(context)
        return self._judge(context)

    def _names(self, context: Context) -> list[str]:
        names = [name for name, _ in context.peers()]
        return [*names, "all"] if self.editor.stem() else names

    def _record(self, event: Event) -> None:
        self._pasted |= event.kind is Kind.PASTE
        if self.settled or event.key in MOVES or event.key in ERASES:
            self._edit()
        else:
            self._keys += event.data

    def _edit(self) -> None:
        self._edited = True
        self._keys.clear()

    def _judge(self, context: Context) -> Close | None:
        text = self.editor.text
        if self.editor.error:  # a paste did not fit
            return self._long_paste(context)
        if first_word(text) == text:
            self.settled = False
            possible = may_become_address(text, context) or bool(meant_name(text, context))
        else:
            possible = self.settled = self.settled or bool(address_of(text, context) or meant_name(text, context))
        if not possible:
            return self._give_back(context)
        if self._edited:
            self._keys.clear()
        return None

    def _long_paste(self, context: Context) -> Close | None:
        """A paste too long for any message is the agent's, unless it follows an address."""
        if len(self._keys) <= LIMIT:
            return None
        if address_of(self.editor.text, context) or not context.can_open():
            self.settled = True
            self._edit()
            return None
        return Close(self._as_keys() + self._keys if self._edited else bytes(self._keys))

    def _enter(self, context: Context) -> Send | Close | None:
        line = self.editor.text
        address, text = address_of(line, context), line[len(first_word(line)) :].strip()
        if address and text:
            return Send(address, text)
        if meant := meant_name(line, context):
            self.editor.error = f"did you mean {meant}? tab: yes, {GIVE_BACK_KEY}: no"
            return None
        if not address and not self.settled:
            return self._give_back(context, unused=True)
        self.editor.error = "nothing to send" if address else "the line starts with no address"
        return None

    def _give_back(self, context: Context, unused: bool = False) -> Close | None:
        if context.can_open():
            return Close(self._as_keys() if self._edited else bytes(self._keys), unused)
        # A dialog opened under the line, and the text would answer it.
        self.settled = True
        self.editor.error = "this agent cannot take text now"
        return None

    def _as_keys(self) -> bytes:
        text = f"#{self.editor.text}".encode()
        return PASTE_START + text + PASTE_END if self._pasted else text
