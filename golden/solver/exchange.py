"""Exchange steps for the minimax fit: the dual simplex method, on a shortlist of rows.

A basis is n + 1 signed rows whose weighted sum is zero. Its point levels their residuals, and that
level is a lower bound. Each step brings in the worst row and raises the level. The steps are only a
search: the bound is then proven from the matrix, and smoothing takes over if it falls short.
"""

from typing import NamedTuple

import numpy as np

from fpgafit.golden.arithmetic import lookup, normalise
from fpgafit.golden.formats import Floats, Ints
from fpgafit.golden.solver.formats import (
    BASIS,
    FACTOR_FRACTIONS,
    FAR_BITS,
    FENCE_BITS,
    FUTILE_BITS,
    LEAST_PIVOT_BITS,
    LONG_LIST,
    PIVOTS_PER_COLUMN,
    POINT,
    POINT_ERROR,
    POINT_GAIN,
    RECIPROCAL_TABLE,
    RESOLUTION,
    SHARE,
    SHORTLIST_BITS,
    SPILL,
    START_SHARE_BITS,
    START_SPAN_BITS,
    TINY,
    VIOLATION,
)
from fpgafit.golden.solver.job import Job
from fpgafit.golden.solver.params import RESIDUAL
from fpgafit.golden.solver.registers import Norm
from fpgafit.golden.solver.scalar import ceiling, each, inner, inverse_root, total
from fpgafit.golden.solver.sweep import Sweeper, magnitude

_TO_SHARE = RESIDUAL.fraction - SHARE.fraction


class _Start(NamedTuple):
    """What is worked out about the start while the first search runs."""

    rms: float  # At least the RMS of r.
    spill: float  # What rounding z to one register costs, or -1 if that is too much.


def exchange(job: Job) -> bool:
    """Try to finish a job by exchange steps. If that fails, smoothing can still start from r."""
    setup, constants = job.setup, job.setup.constants
    if (
        setup.norm is not Norm.LINF
        or setup.trace
        or len(job.z_high) > setup.params.exchange_columns
    ):
        return False
    peak, size, gain = job.before_zoom
    mean = total(size * total(constants.per_row * gain))
    square = total(total(peak * gain) * mean)
    spill = total(inner(np.abs(job.z_high) * SPILL) * total(1 / ceiling(total(job.unit, TINY))))
    if len(setup.transform) > 1 or total(setup.gap * mean, -16 * spill) < 0:
        spill = -1.0
    start = _Start(total(square * total(inverse_root(square))), spill)

    # A bold search guesses that the optimum is above mean|r|, and lists few rows. A careful one
    # assumes nothing.
    threshold = total(mean * constants.screen)
    return _attempt(job, mean, threshold, start) or _attempt(job, 0.0, threshold / 2, start)


def _attempt(job: Job, level: float, threshold: float, start: _Start) -> bool:
    setup, engine, constants = job.setup, job.engine, job.setup.constants
    # One sweep is held back, so that smoothing can always measure an answer.
    limit = min(setup.max_sweeps - 1 - job.sweeps, PIVOTS_PER_COLUMN * (len(job.z_high) + 1))
    unit = ExchangeUnit(engine, level)
    found = unit.search(threshold, total(setup.gap / 4), limit)
    job.sweeps += unit.sweeps
    if not found:
        return False

    y, mass, moment = unit.certificate()
    root = total(inverse_root(total(mass)))
    share = total(root * root)
    gradient = each(each(engine.gradient(y)) * total(share * constants.spread))
    share = total(share, share * total(1.0, -total(mass) * share))
    error = total(job.margin, RESOLUTION + 1 / SHARE.one)
    cut = inner(np.abs(unit.digits * POINT_ERROR))
    upper = total(total(unit.peak), error, cut, max(start.spill, 0))
    # The optimum is at most `distance` from the start.
    distance = total(upper * constants.radius, start.rms * constants.radius)
    drops = -constants.tilt * distance, -job.length(gradient) * distance
    lower = total(total(moment) * share, -error, *drops)
    if total(upper, -lower, -setup.gap * lower) >= 0:
        return False

    job.upper, job.lower = upper, lower
    job.keep()
    step = unit.digits * total(total(POINT_GAIN * job.unit) * job.base)
    job.best_low = each(job.best_low, step)
    if start.spill >= 0:
        # This halves the time that the answer takes to work out.
        job.best_high, job.best_low = each(job.best_high, job.best_low), np.zeros_like(step)
    return True


class ExchangeUnit:
    """Bit-exact model of the exchange unit.

    Row j of `inverse` is the direction that moves slot j's residual alone, with minus that slot's
    dual weight last. `point` is the step from the start, with the level last.
    """

    def __init__(self, engine: Sweeper, level: float) -> None:
        self.engine = engine
        self.matrix = engine.limbs[0].astype(np.int64)
        n = self.matrix.shape[1]
        # The first basis is made of fences: a simplex round the start, at `level`.
        share = BASIS.one >> START_SHARE_BITS
        self.inverse = np.full((n + 1, n + 1), -share)
        self.inverse[:, :n] = (share << START_SPAN_BITS) * (
            (n + 1) * np.eye(n + 1, n, dtype=int) - 1
        )
        self.point = np.zeros(n + 1, np.int64)
        self.point[-1] = _to_share(level) << (BASIS.fraction - SHARE.fraction)
        self.slots: list[tuple[int, int] | None] = [None] * (n + 1)
        self.sweeps = 0
        self.peak = 0.0

    @property
    def digits(self) -> Floats:
        return (
            self.point[:-1] >> (BASIS.fraction - POINT.fraction)
        ) / self.engine.params.operand.one

    @property
    def level(self) -> int:
        return int(_share(self.point[-1]))

    def search(self, threshold: float, tolerance: float, limit: int) -> bool:
        """Pivot until no row is above the level by more than `tolerance` times it."""
        try:
            return self._search(_to_share(threshold), _to_share(tolerance), limit)
        except OverflowError:
            return False

    def _search(self, cut: int, tolerance: int, limit: int) -> bool:
        engine, lanes = self.engine, self.engine.params.row_lanes
        # Each row lane lists its own rows. Among equals the lowest lane wins, then its first row.
        everything = [np.arange(lane, len(engine.r), lanes) for lane in range(lanes)]
        priced = listed = everything
        odd = False
        while self.sweeps < limit:
            self.sweeps += 1
            strays = np.flatnonzero(magnitude(self.point[:-1]) >= BASIS.one << FENCE_BITS)
            if len(strays):
                violation = self._enter_fence(strays[0])
                if not violation:
                    return False
            else:
                r = engine.moved(self.digits, POINT_GAIN, 0)
                if priced is everything:
                    listed = [rows[magnitude(r[rows]) >> _TO_SHARE >= cut] for rows in everything]
                violation = self._enter_worst(r, np.concatenate(priced), tolerance)

            if violation >> FAR_BITS and max(map(len, listed)) > LONG_LIST:
                # Far from the optimum, the worst row in half the list serves nearly as well.
                odd = not odd
                priced = [rows[odd::2] for rows in listed]
            elif violation or not (priced is listed or priced is everything):
                priced = listed
            elif priced is listed:
                priced, cut = everything, self.level - (self.level >> SHORTLIST_BITS)
            else:
                return True
        return False

    def _enter_worst(self, r: Ints, rows: Ints, tolerance: int) -> int:
        sizes = magnitude(r[rows])
        peak, level = int(sizes.max(initial=0)), self.level
        self.peak = peak / RESIDUAL.one
        if peak >> _TO_SHARE <= level + (level * tolerance >> SHARE.fraction):
            return 0
        row = int(rows[sizes.argmax()])
        sign = -1 if r[row] < 0 else 1
        return self.pivot(sign * self.matrix[row], self._height(row, sign), (row, sign))

    def certificate(self) -> tuple[Ints, float, float]:
        """The dual weights y, Σ|y| and y·r at the start. Fences count for nothing."""
        y = np.zeros(len(self.matrix), np.int64)
        mass = moment = 0
        for slot, weight in zip(self.slots, _share(~self.inverse[:, -1]).tolist(), strict=True):
            if slot:
                row, sign = slot
                y[row] += sign * weight
                mass += weight
                moment += weight * self._height(row, sign)
        return y, mass / SHARE.one, moment / SHARE.one**2

    def _height(self, row: int, sign: int) -> int:
        """sign·r at the start, to within one LSB of a share."""
        height = int(self.engine.r[row]) >> _TO_SHARE
        return height if sign > 0 else ~height

    def _enter_fence(self, column: int) -> int:
        """A fence is an artificial row that pulls one coordinate back to where it can be priced."""
        fence = np.zeros(len(self.point) - 1, np.int64)
        fence[column] = np.sign(self.point[column]) * (self.engine.params.operand.one >> FENCE_BITS)
        return self.pivot(fence, 0, None)

    def pivot(self, entries: Ints, height: int, slot: tuple[int, int] | None) -> int:
        """Bring in a row, and give its violation; 0 if only rounding made it seem high."""
        bits = self.engine.params.operand.fraction
        entering = np.append(entries, -(1 << bits))
        weights = (self.inverse * entering >> bits).sum(axis=1)
        height <<= BASIS.fraction - SHARE.fraction
        excess = int((self.point * entering >> bits).sum()) + height
        violation = excess >> (BASIS.fraction - VIOLATION.fraction)
        if violation >> FUTILE_BITS <= 0:
            return 0
        eligible = np.flatnonzero(weights >> (BASIS.fraction - LEAST_PIVOT_BITS) > 0)
        if not len(eligible):
            raise OverflowError
        mantissas, fractions = _factors(weights)
        reciprocals = _reciprocals(weights[eligible])
        # The extra LSB breaks ties between empty slots in favour of the larger pivot.
        ratios = (_share(~self.inverse[eligible, -1]) | 1) * reciprocals
        leaving, reciprocal = int(eligible[ratios.argmin()]), reciprocals[ratios.argmin()]
        advance = violation * reciprocal >> VIOLATION.fraction
        direction = self.inverse[leaving].copy()
        self.point = _checked(self.point - _times(direction, *_factors(advance)))
        direction = _checked(-_times(direction, *_factors(~reciprocal)))
        change = _times(direction, mantissas[:, None], fractions[:, None])
        change[leaving] = self.inverse[leaving] - direction
        self.inverse = _checked(self.inverse - change)
        self.slots[leaving] = slot
        return violation


def _to_share(value: float) -> int:
    return min(int(value * SHARE.one), SHARE.most)


def _share(words: Ints) -> Ints:
    return np.clip(words >> (BASIS.fraction - SHARE.fraction), 0, SHARE.most)


def _reciprocals(weights: Ints) -> Ints:
    table = RECIPROCAL_TABLE
    mantissas, exponents = normalise(weights, table.argument_bits + 2)
    values = lookup(table, mantissas - (1 << table.argument_bits))
    places = table.fraction + table.argument_bits + exponents - 2 * BASIS.fraction
    return values << np.maximum(-places, 0) >> np.maximum(places, 0)


def _factors(words: Ints) -> tuple[Ints, Ints]:
    """18-bit mantissas, rounded down, and the binary point of each."""
    size = magnitude(np.asarray(words))
    limits = [1 << (17 + BASIS.fraction - fraction) for fraction in FACTOR_FRACTIONS]
    if size.max() >= limits[-1]:
        raise OverflowError
    fractions = np.array(FACTOR_FRACTIONS)[np.searchsorted(limits, size, side="right")]
    return words >> (BASIS.fraction - fractions), fractions


def _times(direction: Ints, mantissas: Ints, fractions: Ints) -> Ints:
    return direction * mantissas >> fractions


def _checked(words: Ints) -> Ints:
    if magnitude(words).max() > BASIS.most:
        raise OverflowError
    return words
