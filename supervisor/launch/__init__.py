"""Turns the command that the user typed into one whose agent knows its peers."""
