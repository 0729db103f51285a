"""`fpgafit build`: a bitstream and its report."""

import argparse
from pathlib import Path

from fpgafit.boards.catalogue import BOARDS
from fpgafit.cli.board_options import add_baud_option, add_board_options
from fpgafit.cli.output import Exit, print_columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board_options(parser)
    add_baud_option(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="where to put the bitstream and report.json",
    )


def run(args: argparse.Namespace) -> int:
    from fpgafit.boards.build import write_build
    from fpgafit.boards.design import Design

    report = write_build(Design(BOARDS[args.board], args.core, args.baud), args.output)
    rows = [
        ("bitstream", str(args.output / report["bitstream"])),
        ("clock", f"{report['clock_mhz']:g} MHz (routed: {report['fmax_mhz']:.1f} MHz)"),
    ]
    if report["icetime_mhz"]:
        rows.append(("icetime", f"{report['icetime_mhz']:.1f} MHz"))
    for resource, available in report["available"].items():
        rows.append((resource.replace("_", " "), f"{report[resource]:,} of {available:,}"))
    print_columns(rows)
    return Exit.OK
