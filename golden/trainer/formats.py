"""The trainer's number formats and function tables. They are the same on every preset."""

import numpy as np

from fpgafit.golden.formats import Fixed, Floats
from fpgafit.golden.tables import Table, exp2_negative, log2_mantissa

WORD_BITS = 16
"""The width of everything that a lane stores or multiplies."""

ACTIVATION = Fixed(WORD_BITS, 12)
"""Scaled inputs, targets and the outputs of units."""

SUM = Fixed(15, 10)
"""The weighted sum that enters a sigmoid."""

WEIGHT = Fixed(WORD_BITS, 10)
"""A weight as the lanes use it and as a model file holds it."""

MASTER = Fixed(24, 18)
"""A weight while it is being trained, and its momentum. The top bits are the `WEIGHT`."""

DELTA = Fixed(WORD_BITS, 14)
"""The derivative of one sample's error by one unit's weighted sum."""

LOG = Fixed(WORD_BITS, 10)
"""Base-2 logarithms. Step lengths, norms and powers of the error are worked out in these."""

POWER = Fixed(15, 12, signed=False)
"""The exponent 1/r of the superlinear rule."""

GUARD_BITS = MASTER.fraction - WEIGHT.fraction
GRADIENT_FRACTION = DELTA.fraction + ACTIVATION.fraction
ENERGY_FRACTION = 2 * ACTIVATION.fraction + 1  # The extra bit is the half in ½ Σ e².

ALMOST_ONE = ACTIVATION.one - 1
"""The 1 in a sigmoid's slope y(1 - y): taking y from it inverts y's bits, and needs no adder."""

ERROR_MANTISSA_BITS = 16
"""The error is an IEEE 754 single with this many significant bits, rounded down."""

ERROR_BIAS, ERROR_FRACTION_BITS = 127, 23
INFINITY = 0xFF << ERROR_FRACTION_BITS


def sigmoid_span(x: Floats) -> Floats:
    """The sigmoid from -16 to 16: far enough for a saturated unit to have no slope left."""
    return 1 / (1 + np.exp(16 - 32 * x))


SIGMOID = Table(sigmoid_span, segment_bits=8, blend_bits=7, fraction=ACTIVATION.fraction)
EXP2 = Table(exp2_negative, segment_bits=7, blend_bits=3, fraction=14)
LOG2 = Table(log2_mantissa, segment_bits=7, blend_bits=3, fraction=LOG.fraction)

LOG2_E = Fixed(WORD_BITS, 14)
LOG2_E_WORD = int(LOG2_E.encode(np.log2(np.e)))
DAMPING = Fixed(14, LOG.fraction, signed=False)
"""|g| as exp(-|g|) sees it; beyond 16 the factor is below anything that a step can hold."""

STEP_HEADROOM = 10
"""With no attenuation, a weight moves by its gradient's mantissa times 2**this, in master bits."""

MAX_ATTENUATION = (32 << LOG.fraction) - 1
"""Enough attenuation to round every step to zero."""

RANDOM_BITS, RANDOM_TAP = 31, 28
"""Starting weights come from the shift register x³¹ + x²⁸ + 1, a word at a time."""

OFFSET_BITS, SHIFT_BITS = 27, 5
"""A raw input becomes the activation word ⌊raw · 2**-shift⌋ - offset. A scaling word holds the
offset in its low bits and the shift above it, both signed, so zero leaves an input as it is."""


def log_word(value: float) -> int:
    """log2(value) in the `LOG` format."""
    return round(float(np.log2(value)) * LOG.one)


def error_word(error: float) -> int:
    """An error as the core holds it. Larger errors have larger words."""
    return int(np.float32(error).view(np.uint32))


def error_value(word: int) -> float:
    return float(np.uint32(word).view(np.float32))
