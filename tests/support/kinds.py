"""The four real agents as a test's parameter. CI has the time for only a few tests on the two that start slowly."""

import pytest

from tests.support.team import REAL_KINDS

SLOW = ("gemini", "opencode")

each_kind = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.full if kind in SLOW else ()) for kind in REAL_KINDS]
)
