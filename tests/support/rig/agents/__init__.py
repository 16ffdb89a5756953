"""Per agent: the settings that point it at the scripted model, and its wire protocol."""
