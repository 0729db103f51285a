"""Microcode: quasi-Newton descent on a smoothed objective, with a dual bound."""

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
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.isa import SWEEP_UNIT, Port, Sink, When
from fpgafit.hdl.solver.microcode import job
from fpgafit.hdl.solver.microcode.job import constants, gap, margin, sweeps, t0, t1, t2
from fpgafit.hdl.solver.terms import (
    Register,
    absolute,
    i,
    inverse_ceiling,
    inverse_root,
    j,
    log2,
    read,
    scalars,
    vectors,
)

H = Register("H", rank=2)
step, previous, change, image = vectors("step previous change image")
gradient = job.measured
sharpness, softness, stride, radius, balance = scalars("sharpness softness stride radius balance")
spare, tilt, slope, halvings = scalars("spare tilt slope halvings")
objective, mass, share, slack, drop, target = scalars("objective mass share slack drop target")
error, distance, finest = scalars("error distance finest")


def write(a: Assembler) -> None:
    _start(a)
    a.label("sweep")
    _weigh(a)
    _bound(a)
    _decide(a)
    _learn(a)
    _descend(a)
    with a.routine("reset_curvature"):
        a.set(H[i, j], 0)
        a.set(H[j, j], CURVATURE)


def _start(a: Assembler) -> None:
    a.set(objective, read(Port.PEAK))
    a.set(sharpness, 1)
    a.set(radius, constants.radius)
    a.set(balance, MINIMAX_BALANCE)
    a.set(stride, constants.spread * (1 / 8 / CURVATURE / GRADIENT_SCALE))
    with a.unless(When.MINIMAX):
        a.set(objective, read(Port.TOTAL))
        a.set(radius, constants.radius_l1)
        a.set(balance, L1_BALANCE)
        a.set(stride, constants.spread * (1 / CURVATURE / GRADIENT_SCALE))
        a.set(objective, objective * constants.per_row)
        a.set(stride, stride * objective)
        a.set(t0, inverse_ceiling(objective))
        a.set(sharpness, t0 * 2)
    a.set(t0, 8 * constants.tilt)
    a.set(t0, gap - t0 * radius)
    a.set(spare, t0 * objective - 4 * margin)
    a.set(tilt, 0)
    with a.unless(spare):
        a.set(tilt, constants.tilt)
    a.call("reset_curvature")
    a.set(job.upper, 16)
    a.label("new_sharpness")
    a.set(softness, inverse_ceiling(sharpness))
    a.send(Sink.SHARPNESS, sharpness)
    a.set(halvings, -1)  # No step has been taken.


def _weigh(a: Assembler) -> None:
    excess, moment = t1, slack
    a.set(sweeps, sweeps + SWEEP_UNIT)
    with a.when(When.MINIMAX):
        _gradient(a, Weighting.SOFTMAX)
        a.set(objective, read(Port.PEAK))
        a.set(t0, inverse_root(mass))
        a.set(excess, log2(mass))
        a.set(share, t0 * t0)
        a.set(excess, excess / 8)
        a.jump("weighed")
    _gradient(a, Weighting.LINEAR)
    a.set(objective, read(Port.TOTAL))
    a.set(excess, moment - 2 * mass)
    a.set(slack, mass - moment)
    a.set(share, constants.per_row)
    a.set(objective, objective * constants.per_row)
    a.set(excess, excess * constants.per_row)
    a.label("weighed")
    with a.when(When.TRACE):
        a.set(job.first, objective + excess * softness)
        a.call("trace")


def _gradient(a: Assembler, weighting: Weighting) -> None:
    a.sweep(weighting=weighting)
    a.set(mass, read(Port.MASS))
    a.set(slack, read(Port.MOMENT))
    a.set(job.gradient[j], read(Port.GRADIENT))
    with a.when(spare):
        job.add_low_limb(a, weighting)


def _bound(a: Assembler) -> None:
    """Ordered so that independent statements fill each other's waits."""
    upper, lower = t2, t2
    a.set(t0, constants.spread * GRADIENT_SCALE)
    a.set(error, margin + objective * RESOLUTION)
    a.set(t1, share * (2 + 2.0**-9))
    a.set(finest, FINEST_GAP + sweeps * (GAP_PER_SWEEP / SWEEP_UNIT))
    a.set(t0, share * t0)
    a.set(upper, objective + error)
    a.set(slack, slack * t1 + 2 / a.params.operand.one)
    a.set(gradient[j], job.gradient[j] * t0)
    a.set(slack, slack * softness)
    with a.when(upper - job.upper):
        a.set(job.upper, upper)
        job.keep(a)
    a.set(distance, upper * radius + job.upper * radius)
    a.call("length")
    a.set(t0, distance / GRADIENT_SCALE)
    a.set(drop, job.length * t0)
    a.set(lower, objective - error - slack - drop - tilt * distance)
    with a.when(job.lower - lower):
        a.set(job.lower, lower)


def _decide(a: Assembler) -> None:
    """Stop, or take back half of a step that overshot."""
    a.set(target, gap * job.lower)
    a.set(t0, 2.25 * margin + job.lower * finest)
    with a.when(target - t0):
        a.set(target, t0)
    a.jump("verdict", job.upper - job.lower - target)
    a.jump_unless("verdict", sweeps - job.max_sweeps)
    a.jump("learned", halvings)
    a.jump_unless("learn", halvings - MAX_HALVINGS)
    a.catch("overshot")
    a.set(t0, gradient[j] * step[j])
    a.set(None, -slope - t0)
    a.catch("overflow")
    a.jump_unless("learn", When.NEGATIVE)
    a.label("overshot")
    a.set(step[j], step[j] / 2)
    a.set(halvings, halvings + 1)
    a.set(slope, slope / 2)
    a.set(job.step[j], -step[j] * stride)
    a.jump("take_step")


def _learn(a: Assembler) -> None:
    curvature, scale, weight = t0, t1, t2
    a.label("learn")
    a.catch("forget")
    a.set(change[j], gradient[j] - previous[j])
    a.set(curvature, step[j] * change[j])
    a.jump("learned", curvature - TINY * 2.0**-12)
    a.set(scale, inverse_root(curvature))
    a.set(change[j], change[j] * scale)
    a.set(step[j], step[j] * scale)
    a.set(image[i], H[i, j] * change[j])
    a.set(weight, image[j] * change[j])
    a.set(weight, weight / 2 + 1 / 2)
    a.set(image[j], step[j] * weight - image[j])
    a.set(H[i, j], H[i, j] + step[i] * image[j] + image[i] * step[j])
    a.jump("learned")
    a.label("forget")
    a.call("reset_curvature")

    a.label("learned")
    a.catch("overflow")
    with (
        a.when(drop - balance * slack - target / 2),
        a.when(target / 2 - margin - slack),
        a.when(sharpness - 1 / TINY),
    ):
        a.set(sharpness, sharpness * 2)
        with a.when(When.MINIMAX):
            a.set(stride, stride / 2)
        a.jump("new_sharpness")


def _descend(a: Assembler) -> None:
    reach, size, shrink = t0, t1, t2
    a.catch("aim_afresh")
    a.label("aim")
    a.set(reach, read(Port.PEAK))
    a.set(step[i], -H[i, j] * gradient[j])
    a.set(reach, 4 - reach / 2)
    a.set(slope, step[j] * gradient[j])
    a.set(reach, inverse_ceiling(reach))
    a.set(size, absolute(step[j]))
    a.set(previous[j], gradient[j])
    a.set(reach, stride * reach)
    a.set(halvings, 0)
    a.set(shrink, size * reach + 1 / 2)
    a.set(shrink, inverse_ceiling(shrink))
    a.set(slope, slope * shrink)
    a.set(step[j], step[j] * shrink)
    a.catch("overflow")
    with a.when(-slope):
        a.label("aim_afresh")
        a.catch("overflow")
        a.call("reset_curvature")
        a.jump("aim")
    a.set(job.step[j], step[j] * stride)
    a.label("take_step")
    a.catch("overflow")
    a.call("move")
    a.call("commit")
    a.jump("sweep")
