"""The `fpgafit` command: one module for each subcommand."""
