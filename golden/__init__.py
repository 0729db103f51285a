"""The specification: formats, parameters, register maps and bit-exact models."""
