"""One supervisor's life, from its start to the record of its end."""
