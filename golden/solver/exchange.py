"""Exchange steps for the minimax fit: the dual simplex method, on a shortlist of rows.

A basis is n + 1 signed rows whose weighted sum is zero. Its point levels their residuals, and that
level is a lower bound. Each step brings in the worst row and raises the level. The steps are only a
search: the bound is then proven from the matrix, and smoothing takes over if it falls short.
"""

import numpy as np

from fpgafit.golden.arithmetic import lookup, normalise, saturate
from fpgafit.golden.formats import Ints
from fpgafit.golden.solver.formats import (
    BASIS,
    FACTOR_FRACTIONS,
    LEAST_PIVOT_BITS,
    PIVOTS_PER_COLUMN,
    POINT,
    RECIPROCAL_TABLE,
    RESOLUTION,
    SHARE,
    SHORTLIST_BITS,
    START_SHARE_BITS,
    VIOLATION,
)
from fpgafit.golden.solver.job import Job
from fpgafit.golden.solver.params import RESIDUAL
from fpgafit.golden.solver.registers import Norm
from fpgafit.golden.solver.scalar import ceiling, each, inner, inverse_root, total
from fpgafit.golden.solver.sweep import Sweeper, magnitude

POINT_GAIN = float(1 << (POINT.width - 1 - POINT.fraction))
_TO_SHARE = RESIDUAL.fraction - SHARE.fraction


def exchange(job: Job) -> bool:
    """Try to finish a job by exchange steps. If that fails, only `job.sweeps` has changed."""
    setup, engine = job.setup, job.engine
    constants, columns = setup.constants, len(job.z_high)
    if setup.norm is not Norm.LINF or setup.trace or columns > setup.params.exchange_columns:
        return False
    start, mean = total(engine.peak), total(total(engine.total) * constants.per_row)
    # One sweep is held back, so that smoothing can always measure an answer.
    limit = min(setup.max_sweeps - 1, PIVOTS_PER_COLUMN * (columns + 1))
    unit = ExchangeUnit(engine, span=total(ceiling(constants.spread) / 8))
    found = unit.search(total(mean * constants.screen), total(setup.gap / 2), limit)
    job.sweeps = unit.sweeps
    if not found:
        return False

    y, mass, moment = unit.certificate()
    root = total(inverse_root(total(mass)))
    share = total(root * root)
    share = total(share, share * total(1.0, -total(mass) * share))
    gradient = each(each(engine.gradient(y)) * total(share * constants.spread))
    digits = unit.digits / setup.params.operand.one
    error = total(job.margin, RESOLUTION + 1 / SHARE.one)
    cut = inner(np.abs(digits * (POINT_GAIN * 2.0**-setup.params.operand_bits)))
    upper = total(total(unit.peak), error, cut)
    # The optimum lies within radius·(upper + rms(r)) of the start, and rms² ≤ max·mean.
    square = total(start * mean)
    rms = total(square * total(inverse_root(square)))
    distance = total(upper * constants.radius, rms * constants.radius)
    slope = total(job.length(gradient), constants.tilt)
    lower = total(total(moment) * share, -error, -slope * distance)
    if total(upper, -lower, -setup.gap * lower) >= 0:
        return False
    job.upper, job.lower = upper, lower
    job.digits, job.worth = digits, total(POINT_GAIN * job.unit)
    job.commit()
    job.keep()
    return True


class ExchangeUnit:
    """Bit-exact model of the exchange unit.

    Row j of `inverse` is the direction that moves slot j's residual alone, with minus that slot's
    dual weight last. `point` is the step from the start, with the level last.
    """

    def __init__(self, engine: Sweeper, span: float) -> None:
        self.engine = engine
        self.matrix = engine.limbs[0].astype(np.int64)
        n = self.matrix.shape[1]
        # The first basis is made of artificial rows: a simplex round the start, at level zero.
        self.inverse = np.full((n + 1, n + 1), -(BASIS.one >> START_SHARE_BITS))
        self.inverse[:, :n] = int(span * BASIS.one) * ((n + 1) * np.eye(n + 1, n, dtype=int) - 1)
        self.point = np.zeros(n + 1, np.int64)
        self.slots: dict[int, tuple[int, int]] = {}
        self.sweeps = 0
        self.peak = 0.0

    @property
    def digits(self) -> Ints:
        return saturate(self.point[:-1] >> (BASIS.fraction - POINT.fraction), POINT.width)

    @property
    def level(self) -> int:
        return int(_share(self.point[-1]))

    def search(self, threshold: float, tolerance: float, limit: int) -> bool:
        """Pivot until no row is above the level by more than `tolerance` times it."""
        engine = self.engine
        everything = np.arange(len(engine.r))
        cut = min(int(threshold * SHARE.one), SHARE.most)
        listed = everything
        while self.sweeps < limit:
            self.sweeps += 1
            r = engine.moved(self.digits / engine.params.operand.one, POINT_GAIN, 0)
            sizes = np.minimum(magnitude(r), RESIDUAL.most)
            row = listed[sizes[listed].argmax()] if len(listed) else 0
            peak = int(sizes[row]) if len(listed) else 0
            dense = listed is everything
            if dense:
                listed = self._in_sweep_order(np.flatnonzero(sizes >> _TO_SHARE >= cut))
            level = self.level
            if peak >> _TO_SHARE > level + (level * int(tolerance * SHARE.one) >> SHARE.fraction):
                if not self._pivot(int(row), -1 if r[row] < 0 else 1):
                    return False
            elif dense:
                self.peak = peak / RESIDUAL.one
                return True
            else:
                listed, cut = everything, level - (level >> SHORTLIST_BITS)
        return False

    def certificate(self) -> tuple[Ints, float, float]:
        """The dual weights y, Σ|y| and y·r at the start. Artificial rows count for nothing."""
        y = np.zeros(len(self.matrix), np.int64)
        mass = moment = 0
        for slot, (row, sign) in self.slots.items():
            weight = int(_share(-self.inverse[slot, -1]))
            y[row] += sign * weight
            mass += weight
            moment += weight * self._height(row, sign)
        return y, mass / SHARE.one, moment / SHARE.one**2

    def _in_sweep_order(self, rows: Ints) -> Ints:
        """Each row lane lists its own rows, and the lists are read side by side."""
        lanes = rows % self.engine.params.row_lanes
        places = np.empty_like(rows)
        for lane in np.unique(lanes):
            places[lanes == lane] = np.arange(np.count_nonzero(lanes == lane))
        return rows[np.lexsort((lanes, places))]

    def _height(self, row: int, sign: int) -> int:
        """sign·r at the start, to within one LSB of a share."""
        height = int(self.engine.r[row]) >> _TO_SHARE
        return height if sign > 0 else ~height

    def _pivot(self, row: int, sign: int) -> bool:
        """Bring a row into the basis. False if the arithmetic cannot."""
        bits = self.engine.params.operand.fraction
        entering = np.append(sign * self.matrix[row], -(1 << bits))
        weights = (self.inverse * entering >> bits).sum(axis=1)
        height = self._height(row, sign) << (BASIS.fraction - SHARE.fraction)
        excess = int((self.point * entering >> bits).sum()) + height
        violation = min(excess >> (BASIS.fraction - VIOLATION.fraction), VIOLATION.most)
        eligible = np.flatnonzero(weights >> (BASIS.fraction - LEAST_PIVOT_BITS) > 0)
        if violation <= 0 or not len(eligible):
            return False
        try:
            mantissas, fractions = _factors(weights)
            reciprocals = _reciprocals(weights[eligible])
            # The extra LSB breaks ties between empty slots in favour of the larger pivot.
            ratios = (_share(-self.inverse[eligible, -1]) | 1) * reciprocals
            leaving, reciprocal = int(eligible[ratios.argmin()]), reciprocals[ratios.argmin()]
            advance = violation * reciprocal >> VIOLATION.fraction
            direction = self.inverse[leaving].copy()
            self.point = _checked(self.point - _times(direction, *_factors(advance)))
            direction = _checked(-_times(direction, *_factors(-reciprocal)))
            change = _times(direction, mantissas[:, None], fractions[:, None])
            change[leaving] = self.inverse[leaving] - direction
            self.inverse = _checked(self.inverse - change)
        except OverflowError:
            return False
        self.slots[leaving] = (row, sign)
        return True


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
