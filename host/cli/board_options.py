"""The options that name a bitstream."""

import argparse

from fpgafit.boards.catalogue import BOARDS
from fpgafit.cli.options import CORES
from fpgafit.golden.protocol import DEFAULT_BAUD


def add_board_options(parser: argparse.ArgumentParser) -> None:
    """Add `--core` and `--board`."""
    parser.add_argument("--core", choices=CORES, required=True, help="which core")
    parser.add_argument("--board", choices=BOARDS, required=True, help="which board")


def add_baud_option(parser: argparse.ArgumentParser) -> None:
    """Add `--baud`."""
    parser.add_argument(
        "--baud",
        type=int,
        default=DEFAULT_BAUD,
        help="the serial rate (default: %(default)s); with another, use --device PORT@BAUD",
    )
