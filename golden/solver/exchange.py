"""Exchange steps for the minimax fit: start a search, and prove what it finds.

The pivots are only a search. The bound is proven from the matrix, and smoothing takes over if it
falls short.
"""

import numpy as np

from fpgafit.golden.formats import Floats
from fpgafit.golden.solver.formats import (
    CERTIFICATE_SCALE,
    DEFICIT_REACH,
    HURRIED_GAIN,
    HURRIED_SPREAD,
    LEAST_HURRIED_LEVEL,
    MARGINS_PER_GAP,
    MAX_DEFICIT,
    MAX_LOOSENINGS,
    POINT_ERROR,
    POINT_GAIN,
    PRICE_ERROR,
    SPILL,
    SQUARES_ERROR,
    TINY,
    TOLERANCE,
)
from fpgafit.golden.solver.job import Job
from fpgafit.golden.solver.params import RESIDUAL
from fpgafit.golden.solver.registers import Norm
from fpgafit.golden.solver.scalar import accumulate, ceiling, each, inner, inverse_root, total
from fpgafit.golden.solver.search import Outcome, Search


class Exchange:
    """One job's searches. Each either finishes the job, or leaves r and z as they were.

    A bold search guesses that the optimum is above `boldness`·mean|r|, and each after it guesses
    half as much, which takes it down another path. A careful one is slower, and loses its way less.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        setup = job.setup
        self.possible = (
            setup.norm is Norm.LINF
            and not setup.trace
            and len(job.z_high) <= setup.params.exchange_width
        )
        self.hurries = self.possible and setup.constants.spread < HURRIED_SPREAD
        self.pitch = total(setup.constants.per_row * setup.constants.boldness)

    def hurry(self, gradient: Floats) -> bool:
        """Take the first least-squares step, and search before its second limb if the gap allows.

        The step has a fixed gain, so that it need not be measured first.
        """
        job = self.job
        engine, gap, operand = job.engine, job.setup.gap, job.setup.params.operand
        step = each(gradient * total(job.setup.constants.projection / HURRIED_GAIN))
        job.digits = np.floor(step * operand.one) / operand.one
        job.worth = total(HURRIED_GAIN * job.unit)
        engine.move(job.digits, HURRIED_GAIN, 0)
        job.commit()
        limb_ratio = 2.0**-operand.width
        cost = inner(np.abs(job.digits) * (HURRIED_GAIN * limb_ratio))
        fixed = job.margin, 2 * limb_ratio * cost, 1 / RESIDUAL.one
        job.margin = total(*fixed, cost)
        need = job.margin * MARGINS_PER_GAP, gap * LEAST_HURRIED_LEVEL
        if total(*need, -total(engine.total) * total(gap * self.pitch)) < 0 and self._search():
            return True
        engine.move(job.digits, HURRIED_GAIN * limb_ratio, 1)
        job.margin = total(*fixed)
        return False

    def finish(self) -> bool:
        """Search from the least-squares fit."""
        return self.possible and any(self._search(careful) for careful in (False, False, True))

    def _search(self, careful: bool = False) -> bool:
        job = self.job
        setup, engine = job.setup, job.engine
        shrink = ceiling(total(engine.peak, TINY))
        level = None if careful else total(total(total(engine.total) * self.pitch) / shrink)
        # One sweep is held back, so that smoothing can always measure an answer.
        budget = setup.max_sweeps - 1 - job.sweeps
        search = Search(engine, 1 / shrink, level, total(setup.gap * TOLERANCE), budget)
        proof = _Proof(job, shrink)
        proven = False
        loosenings = 0 if careful else MAX_LOOSENINGS
        while search.outcome is not Outcome.LOST:
            proof.draft(search)
            search.check()
            if search.outcome is Outcome.FOUND:
                proven = proof.conclude(search)
                if proven or proof.deficit <= MAX_DEFICIT or not loosenings:
                    break
                loosenings -= 1
                search.loosen()
        job.sweeps += search.pivots
        self.pitch = total(self.pitch / 2)
        return proven


class _Proof:
    """The bounds on an offer, in the units of r/`shrink`."""

    def __init__(self, job: Job, shrink: float) -> None:
        self.job = job
        engine, constants = job.engine, job.setup.constants
        self.unit = total(job.unit * shrink)
        self.worth = total(total(self.unit * job.base) * POINT_GAIN)
        self.error = total(job.margin / shrink, PRICE_ERROR)
        # What rounding z to one register costs.
        spill = inner(np.abs(job.z_high) * SPILL)
        self.spill = total(spill * total(1 / ceiling(total(self.unit, TINY))))
        # Distances are kept times `lever`, which takes the certificate's gradient to natural units.
        lever = total(constants.spread / CERTIFICATE_SCALE)
        root = total(inverse_root(lever))
        self.radius = total(constants.radius * lever)
        self.slant = total(total(constants.tilt * root) * root, SQUARES_ERROR)
        # The RMS of r is at most √(max·mean).
        mean = total(total(engine.total) * total(constants.per_row / shrink))
        square = total(total(total(engine.peak) / shrink) * mean)
        self.reach = total(total(square * self.radius) * total(inverse_root(square)))
        job.keep()

    def draft(self, search: Search) -> None:
        """Work out x and the lower bound, as the core does while it checks the offer.

        The optimum is at least (y·r - ‖Qᵀy‖·distance)/Σ|y|, where 1/Σ|y| ≥ 1 + `deficit`.
        """
        job = self.job
        self.short = each(job.best_high, search.digits * self.worth)
        self.cut = inner(np.abs(search.digits) * POINT_ERROR)
        y, self.deficit, moment = search.certificate()
        moment, gradient = total(moment), each(job.engine.gradient(y) * CERTIFICATE_SCALE)
        height = total(moment, moment * self.deficit)
        # An optimum below `height` is no further than `arm` from the start.
        stretch = abs(self.deficit) * total(self.radius * DEFICIT_REACH)
        arm = total(self.reach, moment * self.radius, stretch)
        squares = inner(gradient * gradient)
        drop = total(inverse_root(squares)) * total(squares * arm) if squares else 0.0
        self.lower = total(height, -self.error, -self.slant * arm, -drop)
        accumulate(job.setup.transform[0] * self.short)

    def conclude(self, search: Search) -> bool:
        """If the gap is proven, make the offer the job's answer."""
        job = self.job
        slack = total(self.error, self.cut)
        allowed = -self.lower, -job.setup.gap * self.lower
        if len(job.setup.transform) == 1 and total(search.peak, slack, self.spill, *allowed) < 0:
            job.best_high, job.best_low = self.short, np.zeros_like(self.short)
            job.upper = total(search.peak, slack, self.spill)
        elif total(search.peak, slack, *allowed) < 0:
            job.best_low = each(job.best_low, search.digits * self.worth)
            job.upper = total(search.peak, slack)
        else:
            return False
        job.unit, job.lower = self.unit, self.lower
        return True
