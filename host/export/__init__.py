"""The cores as Verilog, C headers and FuseSoC files."""
