"""Quasi-Newton descent on a smoothed objective that sharpens as it goes, with a dual bound."""

from typing import NamedTuple

import numpy as np

from fpgafit.golden.formats import Floats
from fpgafit.golden.solver.formats import (
    CURVATURE,
    FINEST_GAP,
    GAP_PER_SWEEP,
    GRADIENT_SCALE,
    L1_BALANCE,
    MAX_HALVINGS,
    MINIMAX_BALANCE,
    RESOLUTION,
    TINY,
    Weighting,
)
from fpgafit.golden.solver.job import Job
from fpgafit.golden.solver.registers import Norm
from fpgafit.golden.solver.scalar import ceiling, dot, each, inner, inverse_root, log2, total


class Reading(NamedTuple):
    """What one sweep says about the current point."""

    gradient: Floats
    slack: float  # What smoothing costs the bound.
    drop: float  # What the gradient costs the bound.


def smooth(job: Job) -> None:
    """Sweep until the gap is proven, precision runs out, or the sweep limit is reached."""
    _Descent(job).run()


class _Descent:
    """BFGS in coordinates that are scaled by `stride`, so that H stays in range as p grows."""

    def __init__(self, job: Job) -> None:
        self.job = job
        constants = self.constants = job.setup.constants
        self.minimax = job.setup.norm is Norm.LINF
        objective = self._objective()
        if self.minimax:
            self.sharpness, self.radius = 1.0, constants.radius
            self.balance = MINIMAX_BALANCE
            self.stride = total(constants.spread * (1 / 8 / CURVATURE / GRADIENT_SCALE))
        else:
            self.sharpness, self.radius = total(2 / ceiling(objective)), constants.radius_l1
            self.balance = L1_BALANCE
            self.stride = total(
                total(constants.spread * (1 / CURVATURE / GRADIENT_SCALE)) * objective
            )
        # The gradient uses one limb of Q if the error in that takes little of the gap.
        spare = total(job.setup.gap, -total(8 * constants.tilt) * self.radius)
        self.deep = total(spare * objective, -4 * job.margin) < 0
        self.tilt = 0.0 if self.deep else constants.tilt
        self.identity = CURVATURE * np.eye(len(job.z_high))
        self.H = self.identity
        self.step = self.previous = np.zeros_like(job.z_high)
        self.slope = 0.0
        job.upper = 16.0

    def run(self) -> None:
        job = self.job
        stepped, halvings = False, 0
        while True:
            reading = self._sweep()
            target = total(job.setup.gap * job.lower)
            finest = total(FINEST_GAP, job.sweeps * GAP_PER_SWEEP)
            floor = total(2.25 * job.margin, finest * job.lower)
            if target < floor:
                target = floor
            if total(job.upper, -job.lower, -target) < 0 or job.sweeps >= job.setup.max_sweeps:
                return

            gradient = reading.gradient
            if stepped:
                if halvings < MAX_HALVINGS and self._overshot(gradient):
                    halvings += 1
                    self.slope = total(self.slope / 2)
                    self.step = each(self.step / 2)
                    self._move(-self.stride)
                    continue
                self._learn(gradient)
            stepped, halvings = False, 0

            # Sharpen once this p is worked out, unless smoothing costs under half of the gap.
            if (
                total(reading.drop, -self.balance * reading.slack, -target / 2) < 0
                and total(target / 2, -job.margin, -reading.slack) < 0
                and self.sharpness < 1 / TINY
            ):
                self.sharpness *= 2
                if self.minimax:
                    self.stride = total(self.stride / 2)
            else:
                self._descend(gradient)
                stepped = True

    def _objective(self) -> float:
        engine = self.job.engine
        if self.minimax:
            return total(engine.peak)
        return total(total(engine.total) * self.constants.per_row)

    def _sweep(self) -> Reading:
        """Weigh the rows, and tighten both bounds."""
        job, constants = self.job, self.constants
        weighting = Weighting.SOFTMAX if self.minimax else Weighting.LINEAR
        y, mass, moment = job.engine.weigh(weighting, self.sharpness)
        mass, moment = total(mass), total(moment)
        job.sweeps += 1
        objective = self._objective()
        softness = total(1 / 2 / self.sharpness)
        if self.minimax:
            root = total(inverse_root(mass))
            share, spent = total(root * root), moment
            excess = total(total(log2(mass)) / 8)
        else:
            share, spent = constants.per_row, total(mass, -moment)
            excess = total(total(moment, -2 * mass) * share)
        if job.setup.trace:
            job.emit_sizes(total(objective, excess * softness), total(job.engine.peak))
        # Each u was rounded down, by under one LSB; `share` is good to 12 bits.
        spent = total(spent * total(share * (2 + 2.0**-9)), 2 / job.setup.params.operand.one)
        slack = total(spent * softness)
        scale = total(share * total(constants.spread * GRADIENT_SCALE))
        gradient = each(job.gradient(y, self.deep) * scale)

        error = total(job.margin, RESOLUTION * objective)
        upper = total(objective, error)
        if upper < job.upper:
            job.upper = upper
            job.keep()
        # The optimum is within `distance`, and the objective falls no faster than the gradient.
        distance = total(upper * self.radius, job.upper * self.radius)
        drop = total(job.length(gradient) * total(distance / GRADIENT_SCALE))
        lower = total(objective, -error, -slack, -drop, -self.tilt * distance)
        job.lower = max(job.lower, lower)
        return Reading(gradient, slack, drop)

    def _overshot(self, gradient: Floats) -> bool:
        """Whether the step ends going uphill faster than it began going down."""
        try:
            return total(-self.slope, -inner(gradient * self.step)) < 0
        except OverflowError:
            return True

    def _learn(self, gradient: Floats) -> None:
        """The BFGS update, as H + s·wᵀ + w·sᵀ with s and the change scaled to s·change = 1."""
        try:
            change = each(gradient, -self.previous)
            curvature = inner(self.step * change)
            if curvature < TINY * 2.0**-12:
                return
            scale = total(inverse_root(curvature))
            step, change = each(self.step * scale), each(change * scale)
            image = dot(self.H * change)
            weight = total(inner(image * change) / 2, 1 / 2)
            w = each(step * weight, -image)
            self.H = each(self.H, np.outer(step, w), np.outer(w, step))
        except OverflowError:
            self.H = self.identity

    def _descend(self, gradient: Floats) -> None:
        """Step along -H·g, but never so far that r could overflow."""
        try:
            self._aim(gradient)
        except OverflowError:
            self.slope = 1.0
        if self.slope > 0:
            self.H = self.identity
            self._aim(gradient)
        self.previous = gradient
        self._move(self.stride)

    def _aim(self, gradient: Floats) -> None:
        headroom = total(4.0, -total(self.job.engine.peak) / 2)  # Half of what r has left.
        reach = total(self.stride * total(1 / ceiling(headroom)))
        step = dot(-self.H * gradient)
        slope = inner(step * gradient)
        shrink = total(1 / ceiling(total(inner(np.abs(step)) * reach, 1 / 2)))
        self.step, self.slope = each(step * shrink), total(slope * shrink)

    def _move(self, stride: float) -> None:
        self.job.move(each(self.step * stride))
        self.job.commit()
