"""The failures that rsup explains to its caller, each with the exit code that a command ends with."""


class RsupError(Exception):
    """A request that rsup refuses or cannot serve. The text names the cause and, where there is one, the cure."""

    exit_code = 1


class UsageError(RsupError):
    """A request that is wrong in itself, whatever the state of the peers."""

    exit_code = 2


class StoreError(RsupError):
    """The store is locked, full, damaged or too new."""


class Unreachable(RsupError):
    """A supervisor is gone, or did not answer in time."""


class TooSlow(Unreachable):
    """The other end is still there, but the time for it has run out."""
