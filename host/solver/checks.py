"""The checks on input that are the solver's own."""

import numpy as np
from numpy.typing import ArrayLike

from fpgafit.boards.presets.solver import PRESETS
from fpgafit.checks import known_board, real_array, whole
from fpgafit.golden.errors import InputError
from fpgafit.golden.formats import Floats
from fpgafit.golden.solver.registers import SWEEP_BITS


def sweep_limit(max_sweeps: object) -> int:
    return whole("max_sweeps", max_sweeps, 1, (1 << SWEEP_BITS) - 1)


def row_weights(weights: ArrayLike | None, rows: int) -> Floats:
    if weights is None:
        return np.ones(rows)
    array = real_array("weights", weights, (rows,))
    if array.min() < 0:
        raise InputError(f"weights[{array.argmin()}] is negative")
    if not array.any():
        raise InputError("every weight is zero")
    return array


def board_for(rows: int, columns: int, board: str | None) -> str:
    """`board`, or the smallest preset that holds the problem."""
    known_board(board, PRESETS)
    names = list(PRESETS) if board is None else [board]
    for name in names:
        if PRESETS[name].holds(rows, columns):
            return name
    raise InputError(
        f"the problem has {rows} rows and {columns} columns, "
        f"but the {name} solver holds at most {PRESETS[name].capacity()}"
    )
