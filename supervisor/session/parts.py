"""The parts of a supervisor that deal with its own agent, each built on those before it."""

from pathlib import Path

from rsup.supervisor.delivery.typed import Typist
from rsup.supervisor.observe.monitor import Monitor
from rsup.supervisor.pty.input import Input
from rsup.supervisor.pty.output import Output
from rsup.supervisor.runtime.async_store import AsyncStore
from rsup.supervisor.runtime.faults import Faults
from rsup.supervisor.session.boot import Booted
from rsup.supervisor.session.peer_line import PeerLine
from rsup.supervisor.turns.tracker import TurnTracker
from rsup.supervisor.turns.transcript import TranscriptReader
from rsup.vt.cast import Recorder


class Parts:
    def __init__(self, booted: Booted) -> None:
        run, agent, record = booted.settings.run, booted.agent, booted.order.record
        self.booted = booted
        self.faults = faults = Faults()
        self.store = AsyncStore(booted.store, faults)
        recorder = None
        with faults.contained("the recording"):
            recorder = Recorder(Path(record), *agent.size[:2]) if record else None
        self.output = output = Output(agent, faults, run.notifications, recorder)
        self.monitor = monitor = Monitor(agent, output, faults, booted.profile, booted.env)
        self.keyboard = keyboard = Input(output.to_agent, monitor)
        self.peer_line = PeerLine(run, booted.order.roster, booted.peer, output, monitor, keyboard, faults)
        self.typist = Typist(output, monitor, keyboard)
        self.transcript = TranscriptReader(booted, self.store, monitor)
        self.turns = TurnTracker(booted.peer.id, self.store, monitor, keyboard, self.transcript)
        faults.show = output.notify
