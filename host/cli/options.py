"""Options that several subcommands share."""

import argparse

BOARDS = ("icebreaker", "ulx3s-25f", "ulx3s-85f")
CORES = ("solver", "trainer")


def add_device_options(parser: argparse.ArgumentParser) -> None:
    """Add `--board` and `--device`."""
    group = parser.add_argument_group("where it runs")
    group.add_argument(
        "--board", choices=BOARDS, help="the core's preset (default: the smallest that fits)"
    )
    group.add_argument(
        "--device",
        default="sim",
        help="sim (the compiled RTL; default), golden (the bit-exact model) or a serial port",
    )
