"""Options that several subcommands share."""

import argparse
from collections.abc import Iterable
from typing import Any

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


def given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named options that the user gave, so that the others keep the API's defaults."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}
