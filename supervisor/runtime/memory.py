"""Keeps a supervisor small."""

import ctypes
import gc
import sys
from functools import partial
from importlib import import_module
from types import ModuleType

# trio and wcwidth import these for work that no supervisor asks of them. The first three would load OpenSSL.
UNUSED = ("ssl", "hmac", "secrets", "idna", "tempfile")

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # no other C library has it


def give_back() -> None:
    """glibc would keep the megabytes that the copies of a flood's backlog took."""
    if _trim:
        _trim(0)


def import_sparingly(name: str) -> ModuleType:
    """Import a module. Those of `UNUSED` that it imports are loaded only when something in them is used."""
    placeholders = {each: ModuleType(each) for each in UNUSED if each not in sys.modules}
    for placeholder in placeholders.values():
        vars(placeholder)["__getattr__"] = partial(_load_for, placeholder)
    sys.modules.update(placeholders)
    gc.disable()  # loading makes next to no garbage, and the search for it takes a sixth of the time
    try:
        return import_module(name)
    finally:
        gc.enable()
        for placeholder in placeholders.values():
            _withdraw(placeholder)


def _load_for(placeholder: ModuleType, attribute: str) -> object:
    _withdraw(placeholder)
    return getattr(import_module(placeholder.__name__), attribute)


def _withdraw(placeholder: ModuleType) -> None:
    if sys.modules.get(placeholder.__name__) is placeholder:
        del sys.modules[placeholder.__name__]
