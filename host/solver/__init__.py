"""The solver's Python API and driver."""
