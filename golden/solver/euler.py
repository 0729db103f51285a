"""The published iterations: Euler steps of the minimax network, and plain gradient descent."""

import numpy as np

from fpgafit.golden.formats import Floats
from fpgafit.golden.solver.formats import EULER_FULL_SCALE, TINY, Weighting
from fpgafit.golden.solver.job import Job
from fpgafit.golden.solver.registers import Norm, Status
from fpgafit.golden.solver.scalar import each, inner, inverse_root, log2, total


def solve(job: Job) -> Status:
    job.unit = EULER_FULL_SCALE
    status = _iterate(job)
    job.keep()
    return status


def _iterate(job: Job) -> Status:
    """Each sweep measures the energy F and its gradient, then steps. Both are in the units of z."""
    constants = job.setup.constants
    previous = drift = np.zeros_like(job.z_high)
    ceiling = 0.0
    while True:
        peak = total(job.engine.peak)
        worst = total(peak * job.unit)
        job.upper = peak
        if worst < TINY / 16:
            return Status.SETTLED
        measure = _network if job.setup.norm is Norm.LINF else _squares
        local, energy = measure(job, peak, worst)
        gradient = each(local * job.unit)
        if job.sweeps == 0:
            ceiling, drift = total(energy, energy / 256), gradient
        elif energy > ceiling:
            return Status.DIVERGED
        else:
            # By the trapezoid rule, which keeps digits that a difference of energies would lose.
            # An overshoot also gains nothing, so what the slope promised must be small too.
            step = each(previous * constants.step)
            promise = inner(-step * previous)
            fall = total(promise / 2, inner(-step * gradient) / 2)
            drift = each(drift * (31 / 32), gradient / 32)
            if fall < constants.least_fall and total(promise, -4 * constants.least_fall) < 0:
                return Status.SETTLED
            if job.length(drift) < constants.least_drift:
                return Status.SETTLED
        if job.sweeps >= job.setup.max_sweeps:
            return Status.SWEEP_LIMIT
        if job.setup.trace:
            job.emit(energy)
            job.emit(worst)
        job.sweeps += 1
        previous = gradient
        try:
            step = each(local * constants.step)
            if inner(np.abs(step)) >= 64:
                return Status.DIVERGED
            job.move(step)
        except OverflowError:
            return Status.DIVERGED
        job.commit()


def _network(job: Job, peak: float, worst: float) -> tuple[Floats, float]:
    """Σ λ·r·a and F = ½·max r² + ln(Σw)/p, with max|r| brought between 1 and 2."""
    constants = job.setup.constants
    job.zoom(total(peak / 2))
    job.upper = total(job.engine.peak)
    try:
        sharpness = total(total(constants.p * job.unit) * job.unit)
    except OverflowError:
        sharpness = 1 / TINY
    y, mass, _ = job.engine.weigh(Weighting.NETWORK, sharpness)
    mass = total(mass)
    root = total(inverse_root(mass))
    energy = total(total(worst / 2) * worst, total(log2(mass)) * constants.per_p)
    return each(job.gradient(y, deep=True) * total(root * root, root * root)), energy


def _squares(job: Job, peak: float, worst: float) -> tuple[Floats, float]:
    """Aᵀr and F = ½‖r‖²."""
    job.zoom(peak)
    gradient, squares, job.upper = job.squares()
    return gradient, total(total(squares * job.unit) * total(job.unit / 2))
