"""Reads what an agent is doing, and what it said."""
