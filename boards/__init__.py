"""Top levels, clocking, building and flashing."""
