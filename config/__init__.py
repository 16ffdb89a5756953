"""Settings, paths and one profile per agent. Knows nothing else of rsup."""
