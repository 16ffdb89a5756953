"""The part of a profile that says where an agent keeps its global instructions and skills."""

from typing import NamedTuple


class Setup(NamedTuple):
    pass
