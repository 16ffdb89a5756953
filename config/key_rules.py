"""The part of a profile that finds the user's own key bindings. docs/profile-keys.md has every key.

Its patterns are searched for in the settings that `launch.settings` names, written as JSON with sorted keys.
"""

import re
from typing import NamedTuple


class Binding(NamedTuple):
    lost: re.Pattern[str]  # the key in `[typing]` may no longer do this
    bound: re.Pattern[str] | None = None  # its group holds the names of keys that do, with commas or quotes between
    setting: str = ""  # what the user would have to change


class Bindings(NamedTuple):
    submit: Binding | None = None
    steer: Binding | None = None
    interrupt: Binding | None = None
    erase: Binding | None = None
    reloads: bool = False  # the agent follows its settings while it runs
