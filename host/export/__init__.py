"""A core as files for someone else's design: Verilog, C header, register table and FuseSoC core."""
