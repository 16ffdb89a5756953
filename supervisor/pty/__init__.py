"""The agent's process, and the bytes that go to it and come from it."""
