"""Microcode: start the exchange unit, and prove what it finds."""

from fpgafit.golden.solver.formats import (
    POINT_ERROR,
    POINT_GAIN,
    RESOLUTION,
    SHARE,
    SPILL,
    SUM,
    TINY,
)
from fpgafit.golden.solver.registers import Status
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.isa import SWEEP_UNIT, Port, Sink, Unit, When
from fpgafit.hdl.solver.linker import TRANSFORM
from fpgafit.hdl.solver.microcode import job
from fpgafit.hdl.solver.microcode.job import constants, digits, gap, rms, sweeps, t0, t1
from fpgafit.hdl.solver.terms import absolute, i, inverse_ceiling, inverse_root, j, read, scalars

mean, scale, threshold, bold = scalars("mean scale threshold bold")
spill, spill_cost, mass, share = scalars("spill spill_cost mass share")
error, cut, distance, upper, lower = scalars("error cut distance found_upper found_lower")


def prepare(a: Assembler) -> None:
    """Follows `zoom`, and is done in the shadow of the tests after it."""
    a.set(mean, read(Port.TOTAL))
    a.send(Sink.TOLERANCE, gap / 4)
    _send_budget(a)
    a.set(scale, constants.per_row * t1)


def write(a: Assembler) -> None:
    """The unit's first pass does the zoom. Goes on to "smooth" if both searches fail."""
    a.set(mean, mean * scale, Sink.LEVEL)
    a.set(job.peak, job.peak * t1)
    a.set(threshold, mean * constants.screen, Sink.THRESHOLD)
    a.launch(Unit.EXCHANGE)
    job.zoomed(a)
    a.call("commit")
    _while_searching(a)

    a.label("searching")
    a.set(sweeps, sweeps + read(Port.EXCHANGES))
    with a.when(When.FOUND):
        _prove(a)
    with a.when(bold):
        a.set(bold, 0, Sink.LEVEL)
        a.send(Sink.THRESHOLD, threshold / 2)
        a.send(Sink.GAIN, 1)
        _send_budget(a)
        a.launch(Unit.EXCHANGE)
        a.jump("searching")
    a.sweep()  # Pricing has overwritten max|r|.
    a.jump("smooth")


def _send_budget(a: Assembler) -> None:
    a.send(Sink.BUDGET, job.max_sweeps - sweeps - SWEEP_UNIT)


def _while_searching(a: Assembler) -> None:
    a.set(bold, -1)
    a.set(t0, job.peak * mean)
    a.set(spill, absolute(job.z_high[j], SPILL))
    a.set(t1, inverse_root(t0))
    a.set(job.t2, job.unit + TINY)
    a.set(error, job.margin + (RESOLUTION + 1 / SHARE.one))
    a.set(job.worth, job.unit * POINT_GAIN)
    job.keep(a)
    a.set(rms, t0 * t1)
    a.set(job.t2, inverse_ceiling(job.t2))
    a.set(job.worth, job.worth * job.base)
    a.set(job.status, Status.CONVERGED / SUM.one)
    a.set(spill, spill * job.t2)
    a.set(spill_cost, spill)
    a.jump("too_much", When.LONG_TRANSFORM)
    with a.when(gap * mean - 16 * spill):
        a.label("too_much")
        a.set(spill, -1)
        a.set(spill_cost, 0)


def _prove(a: Assembler) -> None:
    """Ordered so that independent statements fill each other's waits."""
    gradient, short = job.gradient, job.step
    a.set(mass, read(Port.DUAL_MASS))
    a.set(upper, read(Port.PEAK))
    a.set(lower, read(Port.DUAL_MOMENT))
    a.set(digits[j], read(Port.POINT))
    a.set(t0, inverse_root(mass))
    a.set(gradient[j], read(Port.GRADIENT))
    a.set(share, t0 * t0)
    a.set(cut, absolute(digits[j], POINT_ERROR))
    a.set(t0, 1 - mass * share)
    a.set(t1, share * constants.spread)
    a.set(upper, upper + error + cut + spill_cost)
    a.set(job.measured[j], gradient[j] * t1)
    a.set(share, share + share * t0)
    a.set(distance, upper * constants.radius + rms * constants.radius)
    a.set(job.scratch[j], job.best_low[j] + digits[j] * job.worth)
    a.call("length")
    a.set(lower, lower * share - error - constants.tilt * distance - job.length * distance)
    a.set(short[j], job.best_high[j] + job.scratch[j])
    with a.when(upper - lower - gap * lower):
        with a.when(spill):
            a.set(job.best_low[j], job.scratch[j])
            a.set(job.upper, upper)
            a.set(job.lower, lower)
            a.jump("answer")
        a.set(job.first, upper)
        a.set(job.second, lower)
        a.set(job.scratch[i], TRANSFORM[0][i, j] * short[j], Sink.WORD)
        a.jump("answered")
