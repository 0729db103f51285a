"""The trainer's specification: formats, parameters, registers, bit-exact model and reference."""
