"""Microcode: the least-squares start, and the least-squares criterion."""

from fpgafit.golden.solver.formats import FULL_RANGE, MAX_SQUARES, RESOLUTION, SUM, Weighting
from fpgafit.golden.solver.params import RESIDUAL
from fpgafit.golden.solver.registers import Status
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.isa import SWEEP_UNIT, Port, Sink, Source, When
from fpgafit.hdl.solver.microcode import exchange, job, smoothing
from fpgafit.hdl.solver.microcode.job import (
    base,
    constants,
    gradient,
    lower,
    lsb,
    margin,
    peak,
    rms,
    sweeps,
    t0,
    t1,
    t2,
    upper,
)
from fpgafit.hdl.solver.terms import inverse_root, j, read


def write(a: Assembler) -> None:
    if a.params.exchange_width:
        exchange.write_pitch(a)
    _fill_range(a)
    _remove_trend(a)
    a.call("commit")
    smoothing.write(a)
    _bound_squares(a)
    _exact(a)


def _fill_range(a: Assembler) -> None:
    a.label("fill_range")
    a.set(gradient[j], read(Port.GRADIENT))
    if a.params.exchange_width:
        exchange.hurry(a)
    with a.when(read(Port.PEAK) - FULL_RANGE):
        a.set(peak, read(Port.PEAK))
        a.set(job.status, Status.CONVERGED / SUM.one)
        a.jump("last_iterate", peak - 1 / SUM.one)
        job.zoom(a, peak)
        a.sweep(Source.RESIDUAL, Weighting.LINEAR)
        a.set(base, base * t2)
        a.set(lsb, lsb * t1)
        a.jump("fill_range")
    job.open_margin(a)


def _remove_trend(a: Assembler) -> None:
    """Falls through with the last step still to be committed."""
    a.label("remove_trend")
    a.set(job.step[j], gradient[j] * constants.projection)
    a.call("move")
    a.label("stepped")
    a.set(peak, read(Port.PEAK))
    job.zoom(a, peak)
    a.jump("exact", peak - 2 * margin)
    with a.when(peak - 2.0**-8):
        a.sweep(Source.RESIDUAL, Weighting.LINEAR)
        job.zoomed(a)
        a.call("commit")
        a.set(gradient[j], read(Port.GRADIENT))
        a.jump("remove_trend")
    if a.params.exchange_width:
        exchange.finish(a)
        a.send(Sink.GAIN, t1)
    a.sweep(Source.RESIDUAL)
    job.zoomed(a)
    a.jump("bound_squares", When.SQUARES)


def _bound_squares(a: Assembler) -> None:
    a.label("bound_squares")
    a.call("commit")
    a.call("squares")
    a.set(sweeps, sweeps + SWEEP_UNIT)
    with a.when(When.TRACE):
        a.set(job.first, rms)
        a.call("trace")
    a.set(t0, constants.spread * constants.per_row)
    a.set(t0, t0 * constants.radius)
    a.set(job.measured[j], gradient[j] * t0)
    a.call("length")
    with a.when(rms * 2.0**-9 - job.length), a.when(sweeps - job.max_sweeps):
        a.jump("remove_trend", sweeps - MAX_SQUARES * SWEEP_UNIT)
    ratio, error = t0, t1
    a.set(ratio, inverse_root(rms))
    a.set(error, margin + RESOLUTION)
    a.set(job.digits[j], gradient[j] * constants.projection)
    a.set(job.worth, job.unit)
    a.set(ratio, job.length * ratio)
    a.set(upper, rms + error)
    a.set(lower, rms - error - ratio * ratio)
    a.call("commit")
    job.keep(a)
    a.label("verdict")
    job.verdict(a)


def _exact(a: Assembler) -> None:
    a.label("exact")
    a.call("commit")
    a.set(upper, peak + margin + 1 / RESIDUAL.one)
    job.finish(a, Status.PRECISION_LIMIT)
