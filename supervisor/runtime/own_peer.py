"""The peer that a supervisor serves. Its id never changes, but its name can."""

from dataclasses import dataclass

from rsup.supervisor.store.peers import Peer


@dataclass
class OwnPeer:
    record: Peer  # as the scheduler last read it

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def name(self) -> str:
        return self.record.name
