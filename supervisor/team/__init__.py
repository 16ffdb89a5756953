"""A project's team: its file, its worktrees, and starting and stopping all of it at once."""
