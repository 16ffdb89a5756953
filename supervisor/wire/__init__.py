"""How commands reach a supervisor: its socket, its agent's door, and the framing on both."""
