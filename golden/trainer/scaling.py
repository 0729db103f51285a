"""How the core turns raw 32-bit inputs into activations."""

import numpy as np
from numpy.typing import ArrayLike

from fpgafit.golden.formats import Ints
from fpgafit.golden.registers import Words
from fpgafit.golden.trainer.formats import OFFSET_BITS, SHIFT_BITS

MOST_LEFT = 1 << SHIFT_BITS - 1
"""The furthest that a raw input can be shifted to the left."""


def scaling_words(shifts: ArrayLike, offsets: ArrayLike) -> Words:
    """Pack each column's shift and offset; both must be in range."""
    packed = np.asarray(shifts) << OFFSET_BITS | np.asarray(offsets) % (1 << OFFSET_BITS)
    return packed.astype(np.int32).view(np.uint32)


def scale(raw: Words, words: Words) -> Ints:
    """⌊raw · 2**-shift⌋ - offset for each column, before it is saturated to an activation."""
    shifts = words.view(np.int32) >> OFFSET_BITS
    offsets = (words << SHIFT_BITS).view(np.int32) >> SHIFT_BITS
    return (raw.view(np.int32).astype(np.int64) << MOST_LEFT >> (shifts + MOST_LEFT)) - offsets
