"""The solver core that each board gets, smallest first."""

from fpgafit.golden.solver.params import SolverParams

PRESETS = {
    "icebreaker": SolverParams(
        max_rows=256,
        max_columns=8,
        max_entries=2048,
        row_lanes=1,
        column_lanes=2,
        operand_bits=16,
        limbs=3,
        deep_pipeline=False,
        spram=True,
    ),
    "ulx3s-25f": SolverParams(
        max_rows=1024, max_columns=16, max_entries=16384, row_lanes=2, column_lanes=8
    ),
    "ulx3s-85f": SolverParams(
        max_rows=4096,
        max_columns=32,
        max_entries=65536,
        row_lanes=8,
        column_lanes=8,
        exchange_columns=16,
    ),
}
