"""The trainer's Python API and driver."""
