"""Whether the user has a draft: text in the composer, or keys that are about to show there. It does no I/O."""

from rsup.config.states import State
from rsup.supervisor.keyboard.actions import Effect
from rsup.supervisor.observe.snapshot import Snapshot, Unechoed, Unseen

ECHO_TIME, SILENT_ECHO_TIME = 1.0, 5.0  # how long a key counts as a draft, with and without any output since


def has_draft(seen: Snapshot, now: float) -> bool:
    if seen.state in (State.SHELL, State.EXITED, State.PROMPT):
        return seen.reading.draft
    changed_row = seen.unseen.empty_row not in (None, seen.cursor_row)
    return seen.reading.draft or changed_row or echo_due_in(seen, now) > 0


def echo_due_in(seen: Snapshot, now: float) -> float:
    """For how much longer keys that were passed on, and have not shown, count as a draft."""
    if not (key := seen.unseen.unechoed):
        return 0.0
    return max(key.at + (SILENT_ECHO_TIME if key.received == seen.received else ECHO_TIME) - now, 0.0)


def after_key(seen: Snapshot, effect: Effect, now: float) -> Unseen:
    unechoed, empty_row = seen.unseen
    if effect is Effect.INSERT:
        # With no rules for a composer, there is a draft until the cursor's row is as it was.
        if not seen.knows_composer and empty_row is None:
            empty_row = seen.cursor_row
        return Unseen(Unechoed(now, seen.received, _shown(seen)), empty_row)
    return Unseen(unechoed, None if effect in (Effect.CLEAR, Effect.SUBMIT) else empty_row)


def after_reading(seen: Snapshot) -> Unseen:
    unechoed = seen.unseen.unechoed
    return seen.unseen._replace(unechoed=None) if unechoed and unechoed.shown != _shown(seen) else seen.unseen


def _shown(seen: Snapshot) -> tuple[State, str]:
    return seen.state, seen.cursor_row if seen.composer is None else seen.composer
