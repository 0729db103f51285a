"""The benchmark: the cores beside the fastest CPU code. Run it with `make bench`."""
