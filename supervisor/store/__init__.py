"""The SQLite store, the only truth that processes share: peers, messages, turns, threads and their events."""
