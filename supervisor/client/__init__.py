"""The process in the user's terminal, which copies bytes to and from a supervisor."""
