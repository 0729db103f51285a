"""Arithmetic blocks that both cores share."""
