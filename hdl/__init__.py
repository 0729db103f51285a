"""The cores and their front ends, in Amaranth."""
