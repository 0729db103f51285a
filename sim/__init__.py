"""Simulators and testbenches."""
