"""What every core shows to the outside: its ports, its register file and the AXI wrapper."""
