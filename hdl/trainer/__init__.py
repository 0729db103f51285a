"""The trainer core."""
