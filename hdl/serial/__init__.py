"""The serial bridge."""
