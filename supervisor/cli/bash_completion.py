"""bash cuts a word at each colon, both in what it asks and in what it replaces. `box:cx1` is one word to rsup."""

from click.shell_completion import BashComplete, CompletionItem, add_completion_class


class WholeAddresses(BashComplete):
    _kept = 0  # the length of what bash leaves in place

    def get_completion_args(self) -> tuple[list[str], str]:
        before, typed = super().get_completion_args()
        words: list[str] = []
        for word in (*before, typed):
            if words and (word == ":" or words[-1].endswith(":")):
                words[-1] += word
            else:
                words.append(word)
        self._kept = words[-1].rfind(":") + 1
        return words[:-1], words[-1]

    def format_completion(self, item: CompletionItem[str]) -> str:
        return f"{item.type},{item.value[self._kept :]}"


def install() -> None:
    add_completion_class(WholeAddresses)
