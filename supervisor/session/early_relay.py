"""Relays for the moment in which the supervisor is still loading, so that the agent's start is not delayed by it."""

import os
import re
import select
import socket
import threading
from contextlib import suppress

from rsup.supervisor.pty.process import Agent
from rsup.supervisor.wire import frames
from rsup.supervisor.wire.frames import Tag
from rsup.vt.status import SUPPORTED

STATUS_QUERY = b"\x1b]7501;?"
ANSWER = re.compile(rb"\x1b(?!\[[0-9][0-9;:]*[u~])")  # a kitty key or a paste starts with ESC too
# Little enough never to fill the socket or the PTY. What comes after waits for the supervisor.
MOST_OUTPUT, MOST_KEYS, MOST_FRAMES = 32768, 512, 64


class EarlyRelay:
    """What it relayed is in `output` and `keys`, and the frames that it did not act on are in `unhandled`."""

    def __init__(self, agent: Agent, connection: socket.socket) -> None:
        self.connection, self.decoder = connection, frames.Decoder()
        self.output = self.keys = b""
        self.unhandled: list[tuple[int, bytes]] = []
        self._agent = agent
        self._stop = os.pipe()
        self._thread = threading.Thread(target=self._relay)
        self._thread.start()

    def stop(self) -> None:
        os.close(self._stop[1])
        self._thread.join()
        os.close(self._stop[0])

    def _relay(self) -> None:
        with suppress(OSError):
            while len(self.output) < MOST_OUTPUT and len(self.keys) < MOST_KEYS:
                ready = select.select([self._stop[0], self._agent.fd, self.connection.fileno()], [], [])[0]
                if self._stop[0] in ready or not (self._output() if self._agent.fd in ready else self._keys()):
                    return

    def _output(self) -> bool:
        chunk = os.read(self._agent.fd, 4096)
        self.output += chunk
        if STATUS_QUERY in self.output[-len(chunk) - len(STATUS_QUERY) + 1 :]:
            os.write(self._agent.fd, SUPPORTED)
        self.connection.sendall(frames.pack(Tag.OUTPUT, chunk))
        return bool(chunk)

    def _keys(self) -> bool:
        """Only the terminal's answers go through now. The user's keys wait, with all that follows them."""
        data = self.connection.recv(MOST_KEYS)
        for tag, payload in self.decoder.feed(data):
            waiting = any(earlier == Tag.KEYS for earlier, _ in self.unhandled)
            if tag == Tag.KEYS and ANSWER.match(payload) and not waiting:
                self.keys += payload
                os.write(self._agent.fd, payload.replace(SUPPORTED, b""))
            else:
                self.unhandled.append((tag, payload))
        return bool(data) and len(self.unhandled) < MOST_FRAMES
