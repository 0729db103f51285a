"""Function tables: the contents of the ROMs that both cores interpolate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpgafit.golden.formats import Floats, Ints


@dataclass(frozen=True)
class Table:
    """A non-negative function on [0, 1), as 2**`segment_bits` straight segments.

    The argument has `segment_bits + blend_bits` bits: the high ones choose a segment and the low
    ones a point along it. The value has `fraction` bits behind the binary point.
    """

    function: Callable[[Floats], Floats]
    segment_bits: int
    blend_bits: int
    fraction: int

    @property
    def argument_bits(self) -> int:
        return self.segment_bits + self.blend_bits

    @cached_property
    def bases(self) -> Ints:
        """The value at the start of each segment."""
        return np.rint(self._sample(0.0)).astype(np.int64)

    @cached_property
    def slopes(self) -> Ints:
        """The change across each segment."""
        # Sampled just inside the segment, so that a function may jump where the next one starts.
        return np.rint(self._sample(1 - 2.0**-20) - self._sample(0.0)).astype(np.int64)

    @property
    def value_bits(self) -> int:
        return int(np.maximum(self.bases, self.bases + self.slopes).max()).bit_length()

    def _sample(self, offset: float) -> Floats:
        segments = 1 << self.segment_bits
        return np.ldexp(self.function((np.arange(segments) + offset) / segments), self.fraction)


def exp2_negative(x: Floats) -> Floats:
    """2**-x, from 1 down to 1/2."""
    return np.exp2(-x)


def log2_mantissa(x: Floats) -> Floats:
    """The logarithm of a mantissa 1 + x, from 0 up to 1."""
    return np.log2(1 + x)


def log2_bulge(x: Floats) -> Floats:
    """How far `log2_mantissa` is above a straight line."""
    return log2_mantissa(x) - x
