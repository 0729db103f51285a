"""Bit-exact model of the step unit's arithmetic.

Registers are floating point and are held here as float64, in which they and their products are
exact. A statement adds such terms in a fixed-point accumulator, and rounds the sum down
into a register: `total` for a scalar, `each` for every element, `dot` along the last axis.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from fpgafit.golden.arithmetic import lookup, magnitude_bits
from fpgafit.golden.formats import Floats, Ints
from fpgafit.golden.solver.formats import MANTISSA_BITS, STEP_TABLE, SUM

_ONE = float(SUM.one)
_LIMIT = 2.0 ** (SUM.width - 1)


def total(*terms: float) -> float:
    word = 0
    for term in terms:
        word += math.floor(term * _ONE)
        if not -_LIMIT <= word < _LIMIT:
            raise OverflowError
    spare = max((word if word >= 0 else ~word).bit_length() - (MANTISSA_BITS - 1), 0)
    return (word >> spare << spare) / _ONE


def each(*terms: Floats | float) -> Floats:
    return _store(accumulate(*(np.asarray(term)[..., None] for term in terms)))


def dot(*terms: Floats) -> Floats:
    return _store(accumulate(*terms))


def inner(*terms: Floats | float) -> float:
    """`dot` of vectors; a scalar term is added once for each element."""
    return float(dot(*map(np.asarray, terms)))


def accumulate(*terms: ArrayLike) -> Ints:
    """The accumulator after adding the terms for each place along the last axis in turn."""
    arrays = [np.floor(np.multiply(term, _ONE)) for term in terms]
    words = arrays[0]
    if len(arrays) > 1:
        words = np.stack(np.broadcast_arrays(*arrays), axis=-1)
        words = words.reshape(*words.shape[:-2], -1)
    if np.abs(words).max() * words.shape[-1] >= _LIMIT / 2:
        running = np.cumsum(words, axis=-1)
        if running.max() >= _LIMIT or running.min() < -_LIMIT:
            raise OverflowError
        # A term may be out of range while the sum is not; the int64 sum wraps it back.
        words -= 2 * _LIMIT * np.sign(words) * (np.abs(words) >= _LIMIT)
    return np.asarray(words.astype(np.int64).sum(axis=-1))


def _store(words: Ints) -> Floats:
    spare = np.maximum(magnitude_bits(words) - (MANTISSA_BITS - 1), 0)
    return (words >> spare << spare) / _ONE


def ceiling(value: float) -> float:
    """The least power of two above a positive value."""
    return math.ldexp(1, math.frexp(value)[1])


def inverse_root(value: float) -> float:
    """1/√value, to about 14 bits."""
    fraction, exponent = _split(value, STEP_TABLE.argument_bits - 2)
    quarter = (exponent & 1) << (STEP_TABLE.argument_bits - 2)
    return math.ldexp(_step_table(quarter | fraction), -(exponent >> 1))


def log2(value: float) -> float:
    """log₂ value, to about 15 bits behind the point."""
    fraction, exponent = _split(value, STEP_TABLE.argument_bits - 1)
    return exponent + _step_table(1 << (STEP_TABLE.argument_bits - 1) | fraction)


def _split(value: float, bits: int) -> tuple[int, int]:
    """A positive value as (1 + fraction/2**bits) · 2**exponent."""
    mantissa, exponent = math.frexp(value)
    return int(math.ldexp(2 * mantissa - 1, bits)), exponent - 1


def _step_table(argument: int) -> float:
    return math.ldexp(int(lookup(STEP_TABLE, np.array(argument))), -STEP_TABLE.fraction)
