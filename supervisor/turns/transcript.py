"""Follows the transcript of whichever agent has the terminal, and saves its conversation's id for `rsup resume`."""

from pathlib import Path

import trio

from rsup.supervisor import system
from rsup.supervisor.observe.monitor import Monitor
from rsup.supervisor.runtime.async_store import AsyncStore
from rsup.supervisor.session.boot import Booted
from rsup.supervisor.state.transcript import Conversation
from rsup.supervisor.state.transcript_rules import Entry
from rsup.supervisor.store.db import Store


class TranscriptReader:
    def __init__(self, booted: Booted, store: AsyncStore, monitor: Monitor) -> None:
        self.conversation: Conversation | None = None
        self.entries: list[Entry] = []  # read, and not yet part of a recorded turn
        self._booted, self._store, self._monitor = booted, store, monitor
        self._generation: int | None = None
        self._saved_id = booted.peer.conversation

    @property
    def outdated(self) -> bool:
        """Whether another program has taken the terminal since the last read."""
        return self._generation != self._monitor.generation

    async def read(self) -> bool:
        """Take in what is new. False if this agent has no transcript."""
        booted, profile = self._booted, self._monitor.profile
        if self.outdated:
            since = booted.launched_at if self._generation is None else None  # it starts ahead of its supervisor
            self._generation, self.entries = self._monitor.generation, []
            has_one = profile and profile.transcript
            self.conversation = (
                Conversation(profile, booted.files, Path.cwd(), booted.env, since) if profile and has_one else None
            )
        if not (conversation := self.conversation):
            return False
        self.entries += await trio.to_thread.run_sync(
            lambda: conversation.read([process.pid for process in system.descendants(booted.agent.leader_pid)])
        )
        if conversation.id and conversation.id != self._saved_id and profile is booted.profile:
            await self._store.call(_save_conversation, booted.peer.id, conversation.id)
            self._saved_id = conversation.id
        return True


def _save_conversation(store: Store, peer_id: str, conversation: str) -> None:
    with store.writing():
        store.update("peers", peer_id, conversation=conversation)
