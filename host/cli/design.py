"""From a table and the command line's options to the solver's A and b."""

import argparse
from dataclasses import dataclass

import numpy as np

from fpgafit.boards.cores import presets
from fpgafit.cli.table_options import add_column_options, add_table_options, open_table
from fpgafit.golden.errors import InputError
from fpgafit.golden.formats import Floats
from fpgafit.tables import Table


@dataclass(frozen=True)
class Design:
    """A linear model of a table: `terms` names the columns of `A`, built from `inputs`."""

    table: Table
    inputs: list[int]
    target: int | None
    A: Floats
    terms: list[str]
    weights: Floats | None


def add_design_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose a model's columns and terms, and those that read the file."""
    add_column_options(parser)
    parser.add_argument(
        "--degree", metavar="D", type=int, help="fit a polynomial in the one input column"
    )
    parser.add_argument(
        "--center",
        action="store_true",
        help="map each input onto [-1, 1] first, which suits high degrees and large offsets",
    )
    parser.add_argument("--no-intercept", action="store_true", help="leave out the constant term")
    parser.add_argument(
        "--weights", metavar="COLUMN", help="a column by which to multiply each row's error"
    )
    add_table_options(parser)


def read_design(path: str, args: argparse.Namespace) -> Design:
    """Read `path` and build the model's matrix.

    The target is None if the inputs leave no column for it, which will do for exporting A.
    """
    solvers = presets("solver")
    board = args.board or list(solvers)[-1]
    max_rows = getattr(args, "max_rows", None) or solvers[board].max_rows
    table = open_table(path, args, max_rows, holder=f"the {board} solver")
    weight = None if args.weights is None else table.find(args.weights)
    inputs, target = _choose_columns(table, args, weight)
    values, names = table.numbers(inputs), [table.names[column] for column in inputs]
    if args.center:
        values, names = _centered(values, names)
    if args.degree is not None:
        most = max(params.max_columns for params in solvers.values())
        values, names = _powers(values, names, args.degree, most - (not args.no_intercept))
    if not args.no_intercept:
        values, names = np.column_stack([np.ones(len(table)), values]), ["intercept", *names]
    if not names or not inputs:
        raise InputError("the model has no terms" if inputs else f"{table.source}: has no inputs")
    return Design(table, inputs, target, values, names, _weights(table, weight))


def _choose_columns(
    table: Table, args: argparse.Namespace, weight: int | None
) -> tuple[list[int], int | None]:
    free = [column for column in range(len(table.names)) if column != weight]
    if args.target is not None:
        inputs, target = table.split(args.target, args.columns)
        if target == weight:
            raise InputError(f"{table.names[target]!r} is both the weights and the target")
        return [c for c in inputs if c != weight or args.columns is not None], target
    if args.columns is None:
        return (table.without_words(free[:-1]), free[-1]) if len(free) > 1 else (free, None)
    inputs = table.select(args.columns)
    return inputs, free[-1] if free and free[-1] not in inputs else None


def _centered(values: Floats, names: list[str]) -> tuple[Floats, list[str]]:
    """Each column as (x - middle) / half its range, with constants short enough to copy."""
    low, high = values.min(axis=0), values.max(axis=0)
    halves = [float(f"{half:.3g}") or 1.0 for half in high / 2 - low / 2]
    middles = [
        round(float(middle), 3 - int(np.floor(np.log10(half))))
        for middle, half in zip(high / 2 + low / 2, halves, strict=True)
    ]
    names = [
        f"(({name} {'+' if middle < 0 else '-'} {abs(middle)}) / {half})"
        for name, middle, half in zip(names, middles, halves, strict=True)
    ]
    return (values - middles) / halves, names


def _powers(values: Floats, names: list[str], degree: int, most: int) -> tuple[Floats, list[str]]:
    if len(names) != 1:
        raise InputError(
            f"--degree needs one input column, not {len(names)}; choose it with --columns"
        )
    if not 0 <= degree <= most:
        raise InputError(f"--degree must be from 0 to {most}, the most that the solver holds")
    exponents = np.arange(1, degree + 1)
    with np.errstate(over="ignore"):
        powers = values**exponents
    if not np.isfinite(powers).all():
        raise InputError(f"{names[0]}^{degree} is too large for float64; give --center")
    return powers, [names[0] if k == 1 else f"{names[0]}^{k}" for k in exponents]


def _weights(table: Table, column: int | None) -> Floats | None:
    if column is None:
        return None
    weights = table.numbers([column])[:, 0]
    if (weights < 0).any():
        raise table.error_at(int(np.argmax(weights < 0)), column, "a weight cannot be negative")
    return weights
