"""What the FPGA tools made, turned back into Verilog that a bench can drive by its pins."""
