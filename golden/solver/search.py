"""Bit-exact model of the exchange unit: the dual simplex method, on a shortlist of rows."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from fpgafit.golden.arithmetic import magnitude
from fpgafit.golden.formats import Floats, Ints
from fpgafit.golden.solver.basis import Basis
from fpgafit.golden.solver.formats import (
    CUT_BITS,
    FENCE_BITS,
    PART_COLUMNS,
    PIVOTS_PER_COLUMN,
    POINT,
    PRICE,
    SCAN_BEATS,
    SHARE,
    SIZE,
    Scope,
)
from fpgafit.golden.solver.params import RESIDUAL
from fpgafit.golden.solver.shortlist import NO_ROW, Shortlists
from fpgafit.golden.solver.sweep import Sweeper, exponent_of


class Outcome(Enum):
    """Where a search has stopped."""

    OFFERED = auto()  # No listed row is too high.
    FOUND = auto()  # Nor is any other.
    LOST = auto()  # It has left its number formats, or used up its pivots.


class Search:
    """Raises a level, a pivot at a time, until no row of gain·r + Q·point is above it.

    It runs to its first offer as it is made. `peak` is the largest size in the last rows judged. A
    search without a `level` to start from is careful: it prices every row for every pivot.
    """

    def __init__(
        self, engine: Sweeper, gain: float, level: float | None, tolerance: float, budget: int
    ) -> None:
        self.params = params = engine.params
        self.matrix = engine.limbs[0]
        columns = self.matrix.shape[1]
        self.heights = engine.r << PRICE.fraction >> (RESIDUAL.fraction - exponent_of(gain))
        self.basis = Basis(columns, _to_share(level or 0))
        self.scopes = [Scope.ALL] if level is None else [Scope.HOT, Scope.LISTED]
        self.slots: list[tuple[int, int] | None] = [None] * (columns + 1)
        scan_rows = (columns + SCAN_BEATS) // params.folds(columns)
        self.lists = Shortlists(_sizes(engine.r, RESIDUAL.fraction), params.row_lanes, scan_rows)
        self.tolerance = _to_share(tolerance)
        self.limit = min(budget, PIVOTS_PER_COLUMN * (columns + 1))
        self.pivots = 0
        self.peak = 0.0
        self._run()

    @property
    def digits(self) -> Floats:
        return self.basis.digits / self.params.operand.one

    def check(self) -> None:
        """Try the offer on every row. If one is too high, go on to the next offer."""
        self._run(checks=True)

    def loosen(self) -> None:
        """Lower the fences that are left, and go on to the next offer."""
        self._run(fences=[place for place, slot in enumerate(self.slots) if slot is None])

    def certificate(self) -> tuple[Ints, float, float]:
        """The dual weights y, 1 - Σ|y| and y·r at the start. Fences count for nothing."""
        y = np.zeros(len(self.matrix), np.int64)
        mass = moment = 0
        for slot, weight in zip(self.slots, self.basis.shares.tolist(), strict=True):
            if slot:
                row, sign = slot
                y[row] += sign * weight
                mass += weight
                moment += weight * self._height(row, sign)
        return y, 1 - mass / SHARE.one, moment / SHARE.one**2

    def _run(self, checks: bool = False, fences: Sequence[int] = ()) -> None:
        try:
            for slot in fences:
                self.basis.loosen(slot)
            self.outcome = Outcome.FOUND
            if not checks or self._improve(Scope.ALL):
                self.outcome = Outcome.OFFERED
                while any(map(self._improve, self.scopes)):
                    pass
        except OverflowError:
            self.outcome = Outcome.LOST

    def _improve(self, scope: Scope) -> bool:
        """Price `scope`, and pivot on its worst row if that is too high."""
        digits, level = self.basis.digits, self.basis.level
        # A stray coordinate is priced by its low bits. That only reshuffles the hot rows.
        priced = (digits - POINT.least) % (1 << POINT.width) + POINT.least
        prices = self._prices(priced)
        sizes = _sizes(prices, PRICE.fraction)
        row = self.lists.visit(scope, sizes, level - (level >> CUT_BITS))
        strays = np.flatnonzero(priced != digits)
        if len(strays):
            return self._enter_fence(strays[0])
        self.peak = sizes[row] / SIZE.one
        if sizes[row] <= level + (level * self.tolerance >> SHARE.fraction):
            return False
        sign = -1 if prices[row] < 0 else 1
        entries = sign * self.matrix[row].astype(np.int64)
        return self._enter(entries, self._height(row, sign), (row, sign))

    def _prices(self, digits: Ints) -> Ints:
        """Each part of a row's sum is rounded down on its own."""
        part = np.arange(len(digits)) // min(PART_COLUMNS, self.params.column_lanes)
        sums = self.matrix @ (digits[:, None] * (part[:, None] == np.arange(part[-1] + 1)))
        places = self.params.operand.fraction + POINT.fraction - PRICE.fraction
        prices: Ints = self.heights + (sums.astype(np.int64) >> places).sum(axis=1)
        return prices

    def _height(self, row: int, sign: int) -> int:
        """sign·r at the start, rounded down to a share."""
        height = int(self.heights[row]) >> (PRICE.fraction - SHARE.fraction)
        return height if sign > 0 else ~height

    def _enter_fence(self, column: int) -> bool:
        """A fence is an artificial row that pulls one coordinate back to where it can be priced."""
        fence = np.zeros(self.matrix.shape[1], np.int64)
        fence[column] = np.sign(self.basis.digits[column]) * (self.params.operand.one >> FENCE_BITS)
        if not self._enter(fence, 0, None):
            raise OverflowError
        return True

    def _enter(self, entries: Ints, height: int, slot: tuple[int, int] | None) -> bool:
        if self.pivots == self.limit:
            raise OverflowError
        self.pivots += 1
        leaving = self.basis.pivot(entries, height)
        if leaving is not None:
            self.slots[leaving] = slot
        return leaving is not None


def _to_share(value: float) -> int:
    return min(int(value * SHARE.one), SHARE.most)


def _sizes(words: Ints, fraction: int) -> Ints:
    return np.append(np.minimum(magnitude(words) >> (fraction - SIZE.fraction), SIZE.most), NO_ROW)
