"""For the dialogs, until they import `asks`."""

from rsup.supervisor.requests import asks

DRAW_TIME = asks.DRAW_TIME
