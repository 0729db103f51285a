"""Bit-exact models of the arithmetic blocks that both cores share."""

import numpy as np
from numpy.typing import ArrayLike

from fpgafit.golden.formats import Ints
from fpgafit.golden.tables import Table


def saturate(words: Ints, width: int) -> Ints:
    """Clamp to a signed word of `width` bits."""
    return np.clip(words, -(1 << (width - 1)), (1 << (width - 1)) - 1)


def round_shift(words: Ints, places: int) -> Ints:
    """Divide by 2**`places`, rounding halves upwards."""
    return ((words >> (places - 1)) + 1) >> 1 if places else words


def magnitude(words: Ints) -> Ints:
    """|words| by inverting the bits, which needs no adder and is one LSB short when negative."""
    return words ^ (words >> 63)


def magnitude_bits(words: ArrayLike) -> Ints:
    """The bits that each two's-complement word needs besides its sign: 0 for both 0 and -1."""
    size = magnitude(np.asarray(words, np.int64))
    # Clearing each bit below a set one keeps the leading bit, and stops float64 rounding it up.
    return np.frexp(size & ~(size >> 1))[1].astype(np.int64)


def normalise(words: Ints, width: int) -> tuple[Ints, Ints]:
    """Split words into signed mantissas that fill `width` bits, rounded down, and exponents."""
    exponents = magnitude_bits(words) - (width - 1)
    return (words << np.maximum(-exponents, 0)) >> np.maximum(exponents, 0), exponents


def lookup(table: Table, arguments: Ints) -> Ints:
    """The table's value at arguments of `table.argument_bits` bits."""
    segments = arguments >> table.blend_bits
    blends = arguments & ((1 << table.blend_bits) - 1)
    return table.bases[segments] + ((table.slopes[segments] * blends) >> table.blend_bits)


def logarithm(bulge: Table, words: Ints) -> Ints:
    """log₂ of positive words: their exponent and mantissa, plus the mantissa's `bulge`."""
    mantissas, exponents = normalise(words, bulge.fraction + 2)
    fractions = mantissas - (1 << bulge.fraction)
    whole = (exponents + bulge.fraction) << bulge.fraction
    return whole + fractions + bulge.bases[fractions >> (bulge.fraction - bulge.segment_bits)]
