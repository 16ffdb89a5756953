"""Which reply belongs to which message."""
