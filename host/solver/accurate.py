"""Matrix products whose terms cancel, to more than float64's precision."""

import numpy as np

from fpgafit.golden.formats import Floats

_EXACT_BITS = 23  # Up to 64 products of two such numbers add without rounding.


def exponents(values: Floats, axis: int | None = None) -> np.ndarray:
    """For each slice, the least e such that every magnitude is below 2**e."""
    return np.asarray(np.frexp(np.abs(values).max(axis=axis))[1])


def product(left: Floats, right: Floats, minus: Floats | float = 0.0) -> Floats:
    """left @ right - minus, to about 2**-75 of its largest terms."""
    # Moving each column's scale across to the other factor makes the terms of a sum comparable.
    scales = exponents(left, axis=0)
    left, right = np.ldexp(left, -scales), np.ldexp(right, scales[:, None])
    right = np.where(left.any(axis=0)[:, None], right, 0)
    left_high, right_high = _high_part(left.T).T, _high_part(right)
    rest = left_high @ (right - right_high) + (left - left_high) @ right
    result: Floats = (left_high @ right_high - minus) + rest
    return result


def _high_part(values: Floats) -> Floats:
    places = _EXACT_BITS - exponents(values, axis=0)
    high: Floats = np.ldexp(np.rint(np.ldexp(values, places)), -places)
    return high
