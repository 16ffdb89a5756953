"""`rsup message`, with its verbs, and `rsup reply`."""
