"""`fpgafit solve`: fit a linear model or a polynomial to a table."""

import argparse

import fpgafit
from fpgafit import plots
from fpgafit.cli import results
from fpgafit.cli.design import add_design_options, read_design
from fpgafit.cli.options import add_device_options, given
from fpgafit.cli.output import Exit, note
from fpgafit.golden.errors import InputError

_SETTINGS = ("norm", "gap", "method", "p", "step", "max_sweeps", "stop_decrease", "trace", "board")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a text table, .xlsx, .npy, or - for stdin")
    parser.add_argument(
        "--norm",
        choices=results.CRITERIA,
        default="linf",
        help="minimise the worst error (linf; default), their sum (l1) or their squares (l2)",
    )
    parser.add_argument(
        "--gap", type=float, help="stop when proven this close to the optimum (default: 0.001)"
    )
    parser.add_argument("--max-sweeps", metavar="N", type=int, help="the most passes over the data")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead")
    parser.add_argument("--plot", metavar="FILE", help="draw the fit as .png, .svg or .pdf")
    add_design_options(parser)
    add_device_options(parser)
    euler = parser.add_argument_group("the published iteration")
    euler.add_argument("--method", choices=["euler"], help="take fixed gradient steps from x = 0")
    euler.add_argument("--p", type=float, help="the sharpness of the smoothed maximum")
    euler.add_argument("--step", type=float, help="the step length")
    euler.add_argument(
        "--stop-decrease", metavar="D", type=float, help="stop when the energy falls by less"
    )
    euler.add_argument("--trace", action="store_true", help="record the energy at each sweep")


def run(args: argparse.Namespace) -> int:
    if args.plot is not None:
        plots.check(args.plot)
    design = read_design(args.file, args)
    if design.target is None:
        raise InputError(
            f"{design.table.source}: no column is left to fit; choose one with --target"
            if len(design.table.names) > 1
            else f"{design.table.source}: has one column, but a fit needs an input and a target"
        )
    b = design.table.numbers([design.target])[:, 0]
    settings = given(args, _SETTINGS)
    fit = fpgafit.solve(design.A, b, weights=design.weights, device=args.device, **settings)
    result = results.Result(design, design.table.names[design.target], b, args.norm, fit)
    if args.json:
        result.print_json()
    else:
        result.print_text()
    for warning in result.warnings():
        note(f"note: {warning}")
    if args.plot is not None:
        result.plot(args.plot)
    return Exit.of(fit.status)
