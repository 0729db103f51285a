"""The entry point: picks the subcommand and turns errors into exit statuses.

A subcommand is a module of this package with `add_arguments(parser)` and `run(args) -> int`.
Only the chosen one is imported.
"""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from fpgafit.cli.output import Exit, note
from fpgafit.golden.errors import DeviceError, InputError

COMMANDS = {
    "solve": "fit a linear model or a polynomial to a table",
    "train": "train a neural network on a table",
    "predict": "run a trained network on a table",
    "verilog": "write a core as Verilog, with its C header",
    "export": "write a prepared matrix or model as a C array",
    "weights": "make a model file from the weights read out of a trainer",
    "build": "build a bitstream for a board",
    "flash": "load a bitstream into a board",
    "doctor": "report which tools and boards are present",
    "virtual": "run a simulated board behind a serial port",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Labels must survive a pipe in any locale.
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        args = build_parser(chosen=arguments[0] if arguments else None).parse_args(arguments)
        status = args.run(args)
        sys.stdout.flush()
        return int(status)
    except InputError as error:
        return _fail(str(error), Exit.BAD_INPUT)
    except DeviceError as error:
        return _fail(str(error), Exit.DEVICE_FAILED)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python flushes again at exit, so give it a sink.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BROKEN_PIPE
    except OSError as error:
        if error.filename is None:
            return _fail(str(error), Exit.DEVICE_FAILED)
        return _fail(f"{error.filename}: {error.strerror}", Exit.BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)


def _fail(message: str, status: int) -> int:
    note(f"fpgafit: {message}")
    return status


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """The parser, with the options of the `chosen` subcommand only."""
    parser = argparse.ArgumentParser(
        prog="fpgafit",
        description="Fit models to data inside a small FPGA, or on its simulation.",
        epilog="Exit status: 0 done, 1 stopped short, 2 bad input, 3 a tool or device failed.",
    )
    if chosen == "--version":
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=version("fpgafit"))
    else:
        parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = import_module(f"fpgafit.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
