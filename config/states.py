"""The states that an agent can be in. Profiles, the store and every command use these words."""

from enum import StrEnum


class State(StrEnum):
    STARTING = "starting"
    IDLE = "idle"
    WORKING = "working"
    COMPACTING = "compacting"
    PROMPT = "prompt"  # a dialog or menu holds the keyboard
    FAILED = "failed"  # the turn ended in an error
    PAUSED = "paused"  # a provider's limit
    SHELL = "shell"  # no agent in the foreground, or the agent's own shell mode
    UNKNOWN = "unknown"
    EXITED = "exited"


RESTING = frozenset({State.IDLE, State.FAILED})
NEEDS_USER = frozenset({State.PROMPT, State.FAILED, State.PAUSED})
