"""The trainer's parameters, register map and models."""
