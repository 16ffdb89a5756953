"""The supervisor's socket: one JSON request a connection, from this user alone. docs/socket.md has the requests."""

import os
import re
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import trio

from rsup.config import settings
from rsup.config.schema import ConfigError
from rsup.supervisor import identity, system
from rsup.supervisor.delivery.dialogs import Dialogs
from rsup.supervisor.delivery.scheduler import Scheduler
from rsup.supervisor.errors import RsupError, UsageError
from rsup.supervisor.messages import guards
from rsup.supervisor.pty.size import usable
from rsup.supervisor.pty.viewer import Viewer
from rsup.supervisor.requests.table import checked_arguments
from rsup.supervisor.session import boot
from rsup.supervisor.session.attachment import Attachment
from rsup.supervisor.session.parts import Parts
from rsup.supervisor.store import mail, peers
from rsup.supervisor.store.db import Store
from rsup.supervisor.wire import lines
from rsup.supervisor.wire.lines import Json
from rsup.vt import draw

LARGEST_REQUEST = 1 << 20
REQUEST_TIME = 2.0
CATCH_UP_TIME = 0.25
LONGEST_RAW = 65536
STOP_GRACE = 2.0  # from SIGTERM to the hang-up, which ends in SIGKILL
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Call:
    """One connection."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.connection = connection
        self.uid, self.pid = system.socket_caller(connection)

    async def request(self) -> Json:
        buffer = lines.Buffer(LARGEST_REQUEST)
        with trio.move_on_after(REQUEST_TIME):
            while (line := buffer.take()) is None:
                buffer.rest += await self.receive() or b"\n"
            return {name: value for name, value in lines.decode_request(line).items() if value is not None}
        raise lines.too_slow(REQUEST_TIME)

    async def receive(self) -> bytes:
        await trio.lowlevel.wait_readable(self.connection)
        return self.connection.recv(65536)

    async def answer(self, value: Json) -> None:
        rest = lines.encode(value)
        with trio.move_on_after(REQUEST_TIME):
            while rest:
                try:
                    rest = rest[self.connection.send(rest) :]
                except BlockingIOError:
                    await trio.lowlevel.wait_writable(self.connection)

    def require_user(self, deed: str) -> None:
        if identity.door_of(self.pid):
            raise RsupError(f"{deed} is for the user alone, and this request comes from an agent")


class SocketServer:
    def __init__(self, parts: Parts, scheduler: Scheduler, attachment: Attachment) -> None:
        self.closing = False
        self._parts, self._scheduler, self._attachment, self._dialogs = parts, scheduler, attachment, Dialogs(parts)
        self._listener = parts.booted.listeners.listener
        served = (self.status, self.explain, self.capture, self.asks, self.answer, self.send, self.notify, self.stop)
        self._ops: dict[str, Callable[..., Awaitable[Json | None]]] = {
            op.__name__: op for op in (*served, self.watch, self.attach)
        }

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            while True:
                try:
                    await trio.lowlevel.wait_readable(self._listener)
                    nursery.start_soon(self._serve, self._listener.accept()[0])
                except (trio.ClosedResourceError, BlockingIOError, ConnectionError):
                    pass
                except OSError as error:  # out of descriptors, which must not end the connections that it has
                    self._parts.faults.report("the socket", error)
                    await trio.sleep(0.1)

    def rebind_if_deleted(self) -> None:
        files = self._parts.booted.files
        if not self.closing and not files.socket.exists():
            stale, self._listener = self._listener, boot.listen(files)
            trio.lowlevel.notify_closing(stale)
            stale.close()

    async def _serve(self, connection: socket.socket) -> None:
        with connection, self._parts.faults.contained("the socket"), suppress(ConnectionError):
            call = Call(connection)
            try:
                result = await self._dispatch(call)
            except (RsupError, ConfigError) as error:
                await call.answer(lines.refusal(error if isinstance(error, RsupError) else UsageError(str(error))))
            except Exception as error:
                await call.answer(lines.refusal(RsupError(f"a fault in the supervisor: {error!r}")))
                raise
            else:
                if result is not None:
                    await call.answer({"ok": True, **result})

    async def _dispatch(self, call: Call) -> Json | None:
        if call.uid != os.getuid():
            raise RsupError(f"refused: this supervisor serves uid {os.getuid()} alone")
        request = await call.request()
        if self.closing:
            raise RsupError("the supervisor is shutting down")
        if not (op := self._ops.get(name := request.pop("op"))):
            raise UsageError(f"unknown request {name!r}; there are: {', '.join(self._ops)}")
        return await op(call, **checked_arguments(op, request))

    async def status(self, call: Call, *, deliver_within: float = 0) -> Json:
        if deliver_within > 0:
            await self._scheduler.finish_pass(deliver_within)
        monitor = self._parts.monitor
        if monitor.lagging:
            with monitor.looking_closely(), trio.move_on_after(CATCH_UP_TIME):
                await monitor.read.wait()
        return self._scheduler.presence()._asdict()

    async def explain(self, call: Call) -> Json:
        monitor = self._parts.monitor
        reading, view = monitor.look(), monitor.view
        return self._scheduler.presence()._asdict() | {
            "evidence": reading.evidence,
            "profile": monitor.profile and monitor.profile.kind,
            "composer": reading.composer,
            "report": view.report and view.report._asdict(),
            "cursor": view.cursor,
            "screen": view.lines,
        }

    async def capture(self, call: Call, *, ansi: bool = False, after: int | None = None, within: float = 10) -> Json:
        """With `after`, the `serial` of an earlier capture, wait up to `within` seconds for a different screen."""
        output = self._parts.output
        await self._parts.monitor.read.until(lambda: output.received != after, within)
        self._parts.monitor.look()
        size = {"rows": output.emulator.rows, "columns": output.emulator.columns}
        return {"screen": draw.capture(output.emulator, ansi), "serial": output.received, **size}

    async def asks(self, call: Call) -> Json:
        return {"dialog": self._dialogs.describe()}

    async def answer(self, call: Call, *, choice: str, dialog: str | None = None) -> Json:
        call.require_user("answering a dialog")
        return await self._dialogs.answer(choice, dialog)

    async def send(self, call: Call, *, text: str, sender: str = peers.USER) -> Json:
        if door := identity.door_of(call.pid):
            guards.check_may_send_raw(settings.load().limits)
            sender = door.parent.name if sender == peers.USER else sender
        text = text.replace("\r\n", "\n").rstrip("\n")
        if not text.strip() or len(text) > LONGEST_RAW or CONTROLS.search(text):
            raise UsageError(f"raw input must be 1 to {LONGEST_RAW} characters of text, with no control characters")
        mode = "parked" if text.startswith("/") and self._parts.typist.rules.commands_need_rest else "steer"
        return {"message_id": await self._parts.store.call(_post_raw, sender, self._scheduler.peer.id, text, mode)}

    async def notify(self, call: Call, *, text: str) -> Json:
        self._parts.output.notify(text[:300])
        return {}

    async def stop(self, call: Call) -> None:
        call.require_user("stopping an agent")
        agent = self._parts.booted.agent
        for number in (signal.SIGTERM, signal.SIGCONT):
            agent.signal(number)
        try:
            await call.answer({"ok": True})
        finally:
            await trio.sleep(0 if self._parts.monitor.under_shell else STOP_GRACE)  # a shell ignores SIGTERM
            agent.hang_up()

    async def watch(self, call: Call) -> None:
        """Never answers: the connection ends when the supervisor does."""
        while await call.receive():
            pass

    async def attach(
        self,
        call: Call,
        *,
        size: tuple[int, ...],
        env: dict[str, str] | None = None,
        tty: str = "",
        settings: tuple[Any, ...] = (),
    ) -> None:
        call.require_user("attaching")
        if len(size) != 4 or not all(0 <= side <= 0xFFFF for side in size):
            raise UsageError("malformed request: `size` is rows, columns, and both in pixels")
        await call.answer({"ok": True})
        viewer = Viewer(call.connection, {"env": env or {}, "tty": tty, "settings": list(settings)})
        await self._attachment.attach(viewer, usable(size))


def _post_raw(store: Store, sender_id: str, recipient_id: str, text: str, mode: str) -> str:
    with store.writing():
        senders = store.select(peers.Peer, "peers WHERE id = ?", sender_id)
        if not senders:
            raise UsageError("malformed request: `sender` is no peer's id")
        by_user = senders[0].role == "user"
        if by_user:
            peers.attend(store, recipient_id)
        body, recipient = mail.keep_body(store, text.encode(errors="replace")), peers.get(store, recipient_id)
        manner = {"kind": "raw", "mode": mode, "gate": "any", "prefix": False, "by_user": by_user}
        return mail.post(store, senders[0], recipient, body, **manner).id
