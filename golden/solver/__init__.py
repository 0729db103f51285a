"""The solver's parameters, register map and models."""
