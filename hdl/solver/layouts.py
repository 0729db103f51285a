"""What travels down the sweep engine's pipeline."""

from amaranth import signed
from amaranth.lib import data

from fpgafit.golden.solver.formats import SHARE, SHIFT_BITS
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.hdl.solver.isa import Source

MAGNITUDE_BITS = RESIDUAL.width - 1
EXCURSION_BITS = 4
"""Extra integer bits in a row's sum: enough for any step that the microcode can take."""
HEIGHT = signed(SHARE.fraction + 1)


def shape_layout(params: SolverParams) -> data.StructLayout:
    """The loaded matrix, in tiles."""
    return data.StructLayout(
        {
            "last_group": range(params.max_groups),
            "last_lanes": params.row_lanes,  # Which row lanes have a row in the last group.
            "last_fold": range(params.max_folds),
        }
    )


def beat_layout(params: SolverParams) -> data.StructLayout:
    """One fold of one row, in one row lane."""
    return data.StructLayout(
        {
            "group": range(params.max_groups),
            "valid": 1,
            "opens": 1,  # The first beat of a pass, whether or not this lane has a row in it.
            "continues": 1,  # Not the row's first fold.
            "completes": 1,  # The row's last fold.
        }
    )


LANE_SETTINGS = data.StructLayout(
    {
        "source": Source,
        "gain": SHIFT_BITS,
        "stores": 1,  # Write the new r back. Pricing does not.
        "tracks": 1,  # Look for the largest |r|, rather than keep the one found last.
    }
)


def candidate_layout(params: SolverParams) -> data.StructLayout:
    """The largest |r| so far, and for the exchange unit the row that has it."""
    if not params.exchange_columns:
        return data.StructLayout({"size": MAGNITUDE_BITS})
    return data.StructLayout(
        {
            "size": MAGNITUDE_BITS + EXCURSION_BITS,
            "lane": range(params.row_lanes),
            "group": range(params.max_groups),
            "negative": 1,
            "start": HEIGHT,  # The stored r, without the step being priced.
        }
    )


def probe_layout(params: SolverParams) -> data.StructLayout:
    """The exchange unit's request for one fold of one row, times a weight."""
    return data.StructLayout(
        {
            "valid": 1,
            "lanes": params.row_lanes,  # One bit is set, if any.
            "group": range(params.max_groups),
            "fold": range(params.max_folds),
            "weight": signed(params.operand_bits),
            "sums": 1,  # Add it to the gradient.
            "opens": 1,  # Clear the gradient first.
        }
    )
