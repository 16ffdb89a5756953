"""Helpers for a supervisor's trio tasks."""
