"""The solver core."""
