"""What the agent is doing."""
