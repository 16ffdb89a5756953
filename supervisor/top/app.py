"""The `rsup top` application: it shows the feed, and turns keys into the requests that the commands make."""

import asyncio
import os
import signal
import time
from collections.abc import Callable, Hashable
from contextlib import closing
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Footer, Static

from rsup.config.schema import ConfigError
from rsup.supervisor.errors import RsupError
from rsup.supervisor.requests.asks import answer_dialog, list_dialogs
from rsup.supervisor.requests.context import Caller
from rsup.supervisor.requests.message.edit import cancel_messages, push_message
from rsup.supervisor.requests.message.list import show_message
from rsup.supervisor.requests.message.outcomes import receipts_of
from rsup.supervisor.requests.message.send import To, send_message
from rsup.supervisor.requests.peers import PeerRow
from rsup.supervisor.requests.send import send_raw
from rsup.supervisor.top import feed, words
from rsup.supervisor.top.feed import Feed, Item, Snapshot
from rsup.supervisor.top.panes import Agents, Conversation, View
from rsup.supervisor.top.prompts import Choose, Line, Read, Write, plain
from rsup.vt.notify import notification

T = TypeVar("T")

NOBODY = "No agent is running. Start one with `rsup run -d claude`, or see `rsup demo`."
LONGEST_READ = 20_000  # characters


class Fed(Message):
    def __init__(self, news: Snapshot | str) -> None:
        super().__init__()
        self.news = news


class Top(App[str]):
    """Its result is the name of the agent to attach, if the user chose one."""

    CSS_PATH = "top.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "quit", "quit"), Binding("ctrl+c", "quit", show=False)]

    def __init__(self, caller: Caller, notifications: str, selected: str | None = None, note: str = "") -> None:
        super().__init__(ansi_color=True)  # the terminal's own colours; under NO_COLOR none, and not greys
        self.theme = "ansi-dark"
        self._caller, self._method = caller, notifications
        self._agents, self._view, self._conversation = Agents(selected), View(), Conversation()
        self._note = Static(id="note")
        self._snapshot: Snapshot | None = None
        self._viewed: tuple[object, ...] | None = None
        self._heard: set[Hashable] = set()
        self._trouble = self._unsent = ""
        self._opening_note = note

    def compose(self) -> ComposeResult:
        yield from (self._agents, self._view, self._conversation, self._note, Footer())

    def on_mount(self) -> None:
        self._agents.border_title, self._conversation.border_title = "rsup top", "conversation"
        self._say(self._opening_note)
        self._feed = Feed(self._caller, lambda news: self.post_message(Fed(news)))
        self.set_interval(1, self._draw_agents)  # only the clock: it asks nobody
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit, None, 128 + signal.SIGTERM)

    def on_unmount(self) -> None:
        asyncio.get_running_loop().remove_signal_handler(signal.SIGTERM)
        self._feed.close()

    def on_fed(self, event: Fed) -> None:
        trouble = event.news if isinstance(event.news, str) else ""
        if trouble != self._trouble:
            self._trouble = trouble
            self._say(trouble)
        if isinstance(event.news, str):
            return
        fresh = {key: text for key, text in words.news(event.news) if key not in self._heard}
        self._heard.update(fresh)
        for text in filter(None, dict.fromkeys(fresh.values())) if self._snapshot else ():
            self.tell_terminal(notification(f"rsup: {text}", self._method, os.environ))
        now = self._snapshot = event.news._replace(peers=words.in_order(event.news.peers))
        self._agents.border_title = words.summary(now)
        self._draw_agents()
        self._agents.select(self._agents.selected or next((peer["name"] for peer in now.peers), None))
        self._conversation.show([item.id for item in now.conversation], words.conversation_lines(now.conversation))

    def tell_terminal(self, sequence: bytes) -> None:
        if self._driver:  # the one writer, so that this cannot land inside a frame
            self._driver.write(sequence.decode())

    def on_listing_moved(self) -> None:
        peer = self._peer()
        viewed = (peer["name"], peer["socket"], peer["supervisor_pid"]) if peer else ()
        if viewed != self._viewed:
            self._viewed = viewed
            self._view.border_title = plain(f"{peer['name']}'s screen" if peer else "")
            self._view.show([])
            self._follow_screen(peer)

    @work(exclusive=True, group="screen")
    async def _follow_screen(self, peer: PeerRow | None) -> None:
        if not peer or not peer["socket"]:
            self._view.show([Text(words.why_no_screen(peer) if peer else NOBODY)])
            return
        async for screen in feed.screens(peer["socket"]):
            if screen is None:
                self._feed.look_again()
            self._view.show([Text(words.why_no_screen(peer))] if screen is None else words.screen_lines(screen))

    def action_attach(self) -> None:
        if peer := self._peer():
            self.exit(peer["name"]) if peer["socket"] else self._say(words.why_no_screen(peer))

    def action_zoom(self) -> None:
        self.screen.toggle_class("zoomed")

    def action_to_conversation(self) -> None:
        items = self._snapshot.conversation if self._snapshot else []
        queued = [item for item in items if item.status == "queued"]
        self.screen.remove_class("zoomed")
        self._conversation.select((queued or items)[-1].id if items else None)
        self.screen.set_focus(self._conversation)

    def action_to_agents(self) -> None:
        self._conversation.select(None)
        self.screen.set_focus(self._agents)

    async def action_message(self) -> None:
        def send(name: str, text: str) -> str:
            with closing(self._caller.stream(send_message, body=text.encode(errors="replace"), to=To(name))) as answers:
                return words.receipt(receipts_of(answers)[0])

        await self._write("Message to {}", send)

    async def action_send(self) -> None:
        def send(name: str, text: str) -> str:
            receipt = self._caller.call(send_raw, name=name, text=text)
            return f"{receipt['message_id']} was received by {name}'s supervisor, which does not mean done"

        await self._write("Type into {}, as at its keyboard", send)

    def action_answer(self) -> None:
        if peer := self._peer():
            self._answer(peer["name"])

    @work(exclusive=True, group="prompt")
    async def _answer(self, name: str) -> None:
        if (dialogs := await self._ask(lambda: self._caller.call(list_dialogs, name=name))) is None:
            return
        if not dialogs or not dialogs[0]["choices"]:
            self._say("rsup cannot read this dialog; Enter attaches." if dialogs else f"{name} has no dialog open.")
            return

        def answer(number: int) -> str:
            picked = self._caller.call(answer_dialog, name=name, choice=str(number), dialog=dialogs[0]["dialog"])
            return f"{name}: {picked['question']} → {picked['choice']}"

        self.push_screen(Choose(dialogs[0]), lambda number: self._do(lambda: answer(number)) if number else None)

    def action_steer(self) -> None:
        if item := self._queued_item():
            self._do(lambda: words.receipt(self._caller.call(push_message, message_id=item.id, mode="steer")[0]))

    def action_cancel(self) -> None:
        if item := self._queued_item():
            self._do(lambda: self._caller.call(cancel_messages, ids=(item.id,))[0].get("error", f"{item.id} canceled"))

    def action_read(self) -> None:
        if item := self._item():
            self._read(item)

    @work(exclusive=True, group="prompt")
    async def _read(self, item: Item) -> None:
        heading, text, whole = f"{item.sender} {item.status}", item.text, f"rsup logs {item.sender}"
        if item.to:
            if not (shown := await self._ask(lambda: self._caller.call(show_message, message_id=item.id))):
                return
            record, whole = shown["message"], f"rsup message show {item.id}"
            why = shown["delivery"]["verdict"] if shown["delivery"] else record["reason"]
            heading = f"{item.id} {item.sender} → {item.to}, {record['status']}"
            text = f"({why})\n\n" * bool(why) + record["text"]
        self.push_screen(
            Read(heading, text[:LONGEST_READ] + f"\n… `{whole}` has the rest" * (len(text) > LONGEST_READ))
        )

    async def _write(self, heading: str, send: Callable[[str, str], str]) -> None:
        """Text that could not be sent is offered again."""
        if not (peer := self._peer()):
            return

        def deliver(text: str) -> str:
            try:
                return send(peer["name"], text)
            except RsupError:
                self._unsent = text
                raise

        self.workers.cancel_group(self, "prompt")  # a dialog that came late would take the digits typed here
        prompt, self._unsent = Write(heading.format(peer["name"]), self._unsent), ""
        await self.push_screen(prompt, lambda text: self._do(lambda: deliver(text)) if text else None)
        prompt.set_focus(prompt.query_one(Line))

    def _do(self, deed: Callable[[], str]) -> None:
        async def report() -> None:
            if outcome := await self._ask(deed):
                self._say(outcome)

        self.run_worker(report())

    async def _ask(self, request: Callable[[], T]) -> T | None:
        """The answer, or None once the user has been told why there is none."""
        self._say("")
        try:
            return await asyncio.to_thread(request)
        except (RsupError, ConfigError, OSError) as error:
            self._say(str(error))
            return None

    def _say(self, text: str) -> None:
        self._note.update(plain(text))
        self._note.display = bool(text)

    def _draw_agents(self) -> None:
        peers = self._snapshot.peers if self._snapshot else []
        heading, *lines = words.agent_lines(peers, time.time())
        self._agents.show([peer["name"] for peer in peers], lines, [heading])

    def _peer(self) -> PeerRow | None:
        peers = self._snapshot.peers if self._snapshot else []
        return next((peer for peer in peers if peer["name"] == self._agents.selected), None)

    def _item(self) -> Item | None:
        items = self._snapshot.conversation if self._snapshot else []
        return next((item for item in items if item.id == self._conversation.selected), None)

    def _queued_item(self) -> Item | None:
        if (item := self._item()) and item.status == "queued":
            return item
        self._say("Select a queued message first.")
        return None
