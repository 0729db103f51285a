"""Core parameters that fit each board."""
