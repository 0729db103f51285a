"""Transports: the ways to reach a core."""
