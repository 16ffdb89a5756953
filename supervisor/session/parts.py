"""The parts of a supervisor that deal with its own agent, each built on those before it."""

from pathlib import Path

from rsup.supervisor.delivery.typed import Typist
from rsup.supervisor.observe.monitor import Observer
from rsup.supervisor.pty.input import Keyboard
from rsup.supervisor.pty.output import Display
from rsup.supervisor.runtime.async_store import Ledger
from rsup.supervisor.runtime.faults import Faults
from rsup.supervisor.session.boot import Booted
from rsup.supervisor.session.peer_line import PeerMode
from rsup.supervisor.turns.tracker import Turns
from rsup.supervisor.turns.transcript import Follower
from rsup.vt.cast import Recorder


class Parts:
    def __init__(self, booted: Booted) -> None:
        run, agent, record = booted.settings.run, booted.agent, booted.order.record
        self.booted = booted
        self.faults = faults = Faults()
        self.ledger = Ledger(booted.store, faults)
        recorder = None
        with faults.contained("the recording"):
            recorder = Recorder(Path(record), *agent.size[:2]) if record else None
        self.display = display = Display(agent, faults, run.notifications, recorder)
        self.observer = observer = Observer(agent, display, faults, booted.profile, booted.env)
        self.keyboard = keyboard = Keyboard(display.to_agent, observer)
        self.peer_mode = PeerMode(run, booted.order.roster, booted.peer, display, observer, keyboard, faults)
        self.typist = Typist(display, observer, keyboard)
        self.follower = Follower(booted, self.ledger, observer)
        self.turns = Turns(booted.peer.id, self.ledger, observer, keyboard, self.follower)
        faults.show = display.notify
