"""Running an agent: the thin client that owns the terminal, and the supervisor that owns the PTY."""
