"""The step unit's instruction set.

A statement such as `H[i, j] = H[i, j] + s[i]·w[j] + w[i]·s[j]` is one word for each of its terms.
The sequencer replays those words for every i and j, and the datapath adds one term a cycle.
"""

from amaranth.lib import data, enum

from fpgafit.golden.solver.formats import Weighting

PC_BITS = 10

PORT_FRACTION = 34
"""Every `Port` is read as a signed number with this many fraction bits."""
POINT_LIFT_BITS = 11
"""A port can be scaled by 2**10 at most, so the point's is this many bits too large already."""
SWEEP_UNIT = 2.0**-32
"""Sweeps are counted in this unit, which is where the status word has them."""

MAX_WAIT = 15


class Op(enum.Enum, shape=3):
    TERM = 0
    LAUNCH = 1
    JUMP = 2
    CALL = 3
    RETURN = 4
    CATCH = 5  # Name the address to go to on an overflow.


class Kind(enum.Enum, shape=3):
    """What a term is."""

    PRODUCT = 0  # a·b
    NEGATED = 1  # -a·b
    ABSOLUTE = 2  # |a|·b
    PORT = 3  # The port that `a` names, times b, a power of two.
    CEILING = 4  # The least power of two above a.
    INVERSE_CEILING = 5
    INVERSE_ROOT = 6
    LOG2 = 7


class Port(enum.Enum, shape=4):
    """Values that a term can read from outside the register file."""

    GAP = 0
    MAX_SWEEPS = 1
    PEAK = 2
    TOTAL = 3
    MASS = 4
    MOMENT = 5
    GRADIENT = 6  # Element j. Reading to the end of what a pass has summed starts the next.
    PIVOTS = 8  # This and the rest come from the exchange unit.
    WORST = 9  # max|r| at the point.
    POINT = 10  # Element j. It stands still from an offer until its check.
    DUAL_GRADIENT = 11  # Element j. The certificate stands still during the check.
    DUAL_DEFICIT = 12
    DUAL_MOMENT = 13


VECTOR_PORTS = (Port.GRADIENT, Port.POINT, Port.DUAL_GRADIENT)
RESULT_PORTS = (
    Port.PEAK,
    Port.TOTAL,
    Port.MASS,
    Port.MOMENT,
    Port.GRADIENT,
    Port.PIVOTS,
    Port.WORST,
)
"""Those that must wait for the engines."""


class Sink(enum.Enum, shape=4):
    """Where a result goes besides its register."""

    NONE = 0
    DIGIT = 1  # Element j of the next step, rounded down to an operand.
    GAIN = 2
    SHARPNESS = 3
    WORD = 4  # The whole sum, to the reply.
    LAST_WORD = 5
    DRAFT = 6  # The whole sum, kept as word i of a reply that may not be wanted.
    DRAFTED = 7  # Word i of the draft, to the reply, in place of the sum.
    LEVEL = 8  # This and the rest are for the exchange unit.
    TOLERANCE = 9
    BUDGET = 10
    TRIANGULAR = 11  # Negative if a draft may skip the transform's lower triangle.


REPLIES = (Sink.WORD, Sink.LAST_WORD, Sink.DRAFTED)


class When(enum.Enum, shape=4):
    """What a jump tests."""

    ALWAYS = 0
    NEGATIVE = 1  # The last sum.
    FRAME = 2  # The first pass may start.
    BAD_FRAME = 3
    REPLYING = 4  # Part of a reply has been sent.
    MINIMAX = 5
    SQUARES = 6
    EULER = 7
    TRACE = 8
    LONG_TRANSFORM = 9
    CAN_EXCHANGE = 10
    FOUND = 11
    LOST = 12


class Index(enum.Enum, shape=3):
    """What is added to a register's address. The last two are for results only."""

    NONE = 0
    J = 1
    I = 2  # noqa: E741
    IJ = 3
    JJ = 4
    DISCARD = 5  # Nothing is stored.


class Source(enum.Enum, shape=2):
    """What a pass scales by the gain."""

    NOTHING = 0  # r is left as it is.
    STEP = 1  # r ← r + gain·Q·digits
    RESIDUAL = 2  # r ← gain·r
    INPUT = 3  # r ← gain·b


class Unit(enum.Enum, shape=2):
    """What a launch starts."""

    SWEEP = 0
    EXCHANGE = 1
    BEGIN = 2  # A job, and its cycle count.
    RELEASE = 3  # The input buffer may take the next frame.


class Order(enum.Enum, shape=3):
    """What the exchange unit is launched to do."""

    BOLD = 0  # Search from the level, on hot and listed rows.
    CAREFUL = 1  # Search on every row.
    CERTIFY = 2  # Add up the offer's dual certificate.
    CHECK = 3  # Try the offer on every row, and search on if it fails.
    LOOSEN = 4  # Lower the fences, and search on.


PASS = data.StructLayout(
    {"source": Source, "limb": 2, "weigh": 1, "weighting": max(Weighting).bit_length()}
)
LAUNCH = data.StructLayout({"command": PASS, "unit": Unit, "order": Order})
JUMP = data.StructLayout({"target": PC_BITS, "when": When, "unless": 1})

FLOW = data.StructLayout(
    {"last": 1, "over_j": 1, "sums": 1, "over_i": 1, "unknowns": 1, "skips": 1}
)
"""How a word repeats. Set on a statement's last word: i counts columns, or else `unknowns`, and j
starts from i if the statement `skips` the zeros of a triangular transform."""


def word_layout(address_bits: int) -> data.StructLayout:
    operand = data.StructLayout({"address": address_bits, "index": 2})
    term = data.StructLayout(
        {
            "a": operand,
            "b": operand,
            "kind": Kind,
            "result": data.StructLayout({"address": address_bits, "index": Index}),
            "sink": Sink,
        }
    )
    return data.StructLayout(
        {
            "body": data.UnionLayout({"term": term, "launch": LAUNCH, "jump": JUMP}),
            "op": Op,
            "wait": range(MAX_WAIT + 1),  # The least cycles since the word before.
            "join": 1,  # Wait for the sweep engine and the exchange unit.
        }
    )
