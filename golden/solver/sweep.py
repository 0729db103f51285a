"""Bit-exact model of the sweep engine: the passes over the stored matrix and the residual."""

import math
from typing import NamedTuple

import numpy as np

from fpgafit.golden.arithmetic import lookup, magnitude, round_shift
from fpgafit.golden.formats import Floats, Ints
from fpgafit.golden.solver.formats import (
    DISTANCE,
    EXPONENT_BITS,
    MAX_GAIN_BITS,
    SHIFT_BITS,
    Weighting,
)
from fpgafit.golden.solver.params import RESIDUAL, SAMPLE, SolverParams


class Weights(NamedTuple):
    """The weights of one pass, and the two sums taken on the way."""

    y: Ints
    mass: float  # Σ|y|, before NETWORK multiplies by r.
    moment: float  # Σ|y|·u.


class Sweeper:
    """Holds the residual r. `limbs` are the stored matrix's words: limb, row, column."""

    def __init__(self, params: SolverParams, limbs: Floats, b: Ints) -> None:
        self.params = params
        self.limbs = limbs
        self._store(b << (RESIDUAL.fraction - SAMPLE.fraction))

    @property
    def peak(self) -> float:
        """max|r|."""
        return int(self.magnitudes.max()) / RESIDUAL.one

    @property
    def total(self) -> float:
        """Σ|r|."""
        return int(self.magnitudes.sum()) / RESIDUAL.one

    def rescale(self, gain: float) -> None:
        """r ← gain·r, for a power of two."""
        self._store(_scale(self.r, exponent_of(gain)))

    def move(self, digits: Floats, gain: float, limb: int) -> None:
        """r ← r + gain·Q·digits, with one limb of Q."""
        operand = self.params.operand
        # These sums stay below 2**53, so float64 products are exact, and far faster than int64.
        dots = (self.limbs[limb] @ (digits * operand.one)).astype(np.int64)
        places = exponent_of(gain) + RESIDUAL.fraction - 2 * operand.fraction
        self._store(self.r + _scale(dots, places))

    def weigh(self, weighting: Weighting, sharpness: float) -> Weights:
        operand = self.params.operand
        bits, size = operand.fraction, self.magnitudes
        peak = size.max() if weighting.exponential else 0
        distance = peak - size if weighting.exponential else size
        places = exponent_of(sharpness) + DISTANCE.fraction - RESIDUAL.fraction
        fine = distance << places if places >= 0 else distance >> -places
        fine = fine & DISTANCE.most if weighting.wraps else np.minimum(fine, DISTANCE.most)
        spare = DISTANCE.fraction - bits
        if weighting.curved:
            places = RESIDUAL.fraction - (bits - 2)
            product = (fine >> spare) * ((peak >> places) + (size >> places))
            fine = np.minimum(product >> (bits - 2 - spare), DISTANCE.most)

        weight = u = fine >> spare
        if weighting.exponential:
            whole, fraction = np.divmod(fine, DISTANCE.one >> EXPONENT_BITS)
            weight = lookup(self.params.exp_table, fraction) >> whole
            weight[fine == DISTANCE.most] = 0
        y = weight
        if weighting is Weighting.NETWORK:
            u = size >> (RESIDUAL.fraction + 1 - bits)
            y = weight * u >> bits
        mass, moment = int(weight.sum()) / operand.one, int(weight @ u) / operand.one**2
        return Weights(np.where(self.r < 0, -y, y), mass, moment)

    def gradient(self, y: Ints, limb: int = 0) -> Floats:
        """Qᵀy, with one limb of Q."""
        return (y.astype(np.float64) @ self.limbs[limb]) / self.params.operand.one**2

    def _store(self, r: Ints) -> None:
        self.r = r
        self.magnitudes = magnitude(r)
        if self.magnitudes.max() > RESIDUAL.most:
            raise OverflowError


def exponent_of(gain: float) -> int:
    """A gain's exponent; a gain that has underflowed to zero acts as the least one."""
    return math.frexp(gain)[1] - 1 if gain else MAX_GAIN_BITS + 1 - (1 << SHIFT_BITS)


def _scale(words: Ints, places: int) -> Ints:
    return words << places if places >= 0 else round_shift(words, -places)
