"""The part of a profile that says where an agent keeps its global instructions and skills."""

import os
from pathlib import Path
from string import Template
from typing import NamedTuple


class Setup(NamedTuple):
    """An agent counts as installed if its `home` exists, or one of its commands is on the PATH.

    A list of places stands for the first one whose `$VARIABLES` are all set. Other paths are taken from `home`.
    """

    home: tuple[str, ...]
    instructions: str
    skills: tuple[str, ...] = ()  # the folder that holds a folder for each skill
    import_prefix: str | None = None  # what makes a path on a line of `instructions` an import
    override: str | None = None  # read in place of `instructions`, unless it is blank
    fallback: str | None = None  # read only while `instructions` does not exist,
    no_fallback_variables: tuple[str, ...] = ()  # and none of these is switched on


def first_place(places: tuple[str, ...]) -> Path | None:
    variables = {name: value for name, value in os.environ.items() if value}
    for place in map(Template, places):
        if all(name in variables for name in place.get_identifiers()):
            return Path(os.path.expanduser(place.safe_substitute(variables)))
    return None
