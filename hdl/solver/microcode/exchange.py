"""Microcode: start the exchange unit, and prove what it finds."""

from fpgafit.golden.solver.formats import FENCE_BITS, RESOLUTION, SHARE
from fpgafit.golden.solver.registers import Status
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.isa import SWEEP_UNIT, Port, Sink, Unit, When
from fpgafit.hdl.solver.microcode import job
from fpgafit.hdl.solver.microcode.job import constants, digits, gap, rms, sweeps, t0, t1
from fpgafit.hdl.solver.terms import absolute, inverse_root, j, read, scalars

mean, threshold, careful, mass, share = scalars("mean threshold careful mass share")
error, cut, distance, upper, lower = scalars("error cut distance found_upper found_lower")
_POINT_GAIN = 2.0**FENCE_BITS


def write(a: Assembler) -> None:
    """Commits the start's last step, and falls through if smoothing must do the work."""
    with a.unless(When.CAN_EXCHANGE):
        a.call("commit")
        a.jump("smooth")
    a.set(mean, read(Port.TOTAL))
    a.set(job.peak, read(Port.PEAK))
    a.send(Sink.GAIN, _POINT_GAIN)
    a.send(Sink.TOLERANCE, gap / 4)
    a.set(careful, -1)
    _send_budget(a)
    a.set(mean, mean * constants.per_row, Sink.LEVEL)
    a.set(threshold, mean * constants.screen, Sink.THRESHOLD)
    a.launch(Unit.EXCHANGE)
    a.call("commit")
    a.set(t0, job.peak * mean)
    a.set(t1, inverse_root(t0))
    a.set(rms, t0 * t1)
    a.set(error, job.margin + (RESOLUTION + 1 / SHARE.one))
    a.set(job.worth, job.unit * _POINT_GAIN)

    a.label("searching")
    a.set(sweeps, sweeps + read(Port.EXCHANGES))
    with a.when(When.FOUND):
        _prove(a)
    with a.when(careful):
        a.set(careful, 0, Sink.LEVEL)
        a.send(Sink.THRESHOLD, threshold / 2)
        _send_budget(a)
        a.launch(Unit.EXCHANGE)
        a.jump("searching")
    a.sweep()  # Pricing has overwritten max|r|.


def _send_budget(a: Assembler) -> None:
    a.send(Sink.BUDGET, job.max_sweeps - sweeps - SWEEP_UNIT)


def _prove(a: Assembler) -> None:
    """Ordered so that independent statements fill each other's waits."""
    a.set(mass, read(Port.DUAL_MASS))
    a.set(job.gradient[j], read(Port.GRADIENT))
    a.set(digits[j], read(Port.POINT))
    a.set(upper, read(Port.PEAK))
    a.set(lower, read(Port.DUAL_MOMENT))
    a.set(t0, inverse_root(mass))
    a.set(cut, absolute(digits[j], _POINT_GAIN * 2.0**-a.params.operand_bits))
    a.set(share, t0 * t0)
    a.set(upper, upper + error + cut)
    a.set(t0, 1 - mass * share)
    a.set(t1, share * constants.spread)
    a.set(distance, upper * constants.radius + rms * constants.radius)
    a.set(share, share + share * t0)
    a.set(job.measured[j], job.gradient[j] * t1)
    a.call("length")
    a.set(lower, lower * share - error - constants.tilt * distance - job.length * distance)
    with a.when(upper - lower - gap * lower):
        a.set(job.upper, upper)
        a.set(job.lower, lower)
        a.call("commit")
        job.finish(a, Status.CONVERGED)
