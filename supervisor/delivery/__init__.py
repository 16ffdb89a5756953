"""Getting stored mail into the agent."""
