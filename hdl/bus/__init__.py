"""Core ports, the register file and the AXI front ends."""
