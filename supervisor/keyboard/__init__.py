"""Decides where each of the user's keys goes: to the agent, or to the one line that rsup draws. No I/O, no clock."""
