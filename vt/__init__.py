"""Terminals: scanning, the screen, modes, keys and drawing. Knows nothing of agents, messages or trio."""
