"""Reading users' tables."""
