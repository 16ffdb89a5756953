"""The process in the user's terminal, which copies bytes to and from a supervisor.

It lives as long as the agent, so it imports little: `typing` and `json` alone would add a quarter to its memory.
"""
