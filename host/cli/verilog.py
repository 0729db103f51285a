"""`fpgafit verilog`: write a core as Verilog, with its headers, register table and FuseSoC file."""

import argparse
from pathlib import Path

from fpgafit.cli.configure import add_configuration_options, configuration
from fpgafit.cli.output import Exit, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With --matrix or --model, the core works from reset with no processor."
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, required=True, help="the folder to write to"
    )
    add_configuration_options(parser)


def run(args: argparse.Namespace) -> int:
    from fpgafit.export.bundle import write_files

    for file in write_files(configuration(args, baked=True), args.output):
        print(printable(str(file)))
    return Exit.OK
