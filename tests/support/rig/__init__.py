"""Runs the real agents offline, in a throw-away home, against a scripted model."""
