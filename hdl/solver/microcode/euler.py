"""Microcode: Euler steps of the minimax network, and plain gradient descent."""

from fpgafit.golden.solver.formats import EULER_FULL_SCALE, SUM, TINY, Weighting
from fpgafit.golden.solver.registers import Status
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.isa import SWEEP_UNIT, Port, Sink, Source, When
from fpgafit.hdl.solver.microcode import job
from fpgafit.hdl.solver.microcode.job import constants, sweeps, t0, t1, t2, unit, upper
from fpgafit.hdl.solver.terms import absolute, inverse_root, j, log2, read, scalars, vectors

local, drift = job.gradient, job.measured
gradient, previous = vectors("euler_gradient previous")
worst, energy, ceiling, mass = scalars("worst energy ceiling mass")


def write(a: Assembler) -> None:
    """Falls through to "last_iterate"."""
    a.label("euler")
    a.set(unit, EULER_FULL_SCALE)
    a.label("iterate")
    a.set(upper, read(Port.PEAK))
    a.set(worst, upper * unit)
    a.set(job.status, Status.SETTLED / SUM.one)
    a.jump("last_iterate", worst - TINY / 16)
    with a.when(When.MINIMAX):
        a.set(upper, upper / 2)
    job.zoom(a, upper)
    a.sweep(Source.RESIDUAL)
    job.zoomed(a)
    with a.when(When.MINIMAX):
        _network(a)
        a.jump("measured")
    _squares(a)
    a.label("measured")
    _judge(a)
    _step(a)
    a.label("diverged")
    a.set(job.status, Status.DIVERGED / SUM.one)


def _network(a: Assembler) -> None:
    a.set(upper, read(Port.PEAK))
    a.send(Sink.SHARPNESS, 1 / TINY)
    a.catch("sharpened")
    a.set(t0, constants.p * unit)
    a.set(t0, t0 * unit)
    a.catch("overflow")
    a.send(Sink.SHARPNESS, t0)
    a.label("sharpened")
    a.catch("overflow")
    a.sweep(weighting=Weighting.NETWORK)
    a.set(mass, read(Port.MASS))
    a.set(local[j], read(Port.GRADIENT))
    a.set(t2, worst / 2)
    a.set(t0, inverse_root(mass))
    a.set(t1, log2(mass))
    job.add_low_limb(a, Weighting.NETWORK)
    a.set(t0, t0 * t0 + t0 * t0)
    a.set(energy, t2 * worst + t1 * constants.per_p)
    a.set(local[j], local[j] * t0)


def _squares(a: Assembler) -> None:
    a.call("squares")
    a.set(upper, job.rms)
    a.set(t0, job.squares * unit)
    a.set(t1, unit / 2)
    a.set(energy, t0 * t1)


def _judge(a: Assembler) -> None:
    promise, fall = t0, t1
    a.set(gradient[j], local[j] * unit)
    with a.when(sweeps - SWEEP_UNIT):
        a.set(ceiling, energy + energy / 256)
        a.set(drift[j], gradient[j])
        a.jump("judged")
    a.jump("diverged", ceiling - energy)
    a.set(job.step[j], previous[j] * constants.step)
    a.set(drift[j], drift[j] * (31 / 32) + gradient[j] / 32)
    a.set(promise, -job.step[j] * previous[j])
    a.set(fall, -job.step[j] * gradient[j])
    a.set(fall, promise / 2 + fall / 2)
    with a.when(fall - constants.least_fall):
        a.jump("last_iterate", promise - 4 * constants.least_fall)
    a.call("length")
    a.jump("last_iterate", job.length - constants.least_drift)
    a.label("judged")
    a.set(job.status, Status.SWEEP_LIMIT / SUM.one)
    a.jump_unless("last_iterate", sweeps - job.max_sweeps)


def _step(a: Assembler) -> None:
    a.catch("diverged")
    with a.when(When.TRACE):
        a.send(Sink.WORD, energy)
        a.send(Sink.WORD, worst)
    a.set(sweeps, sweeps + SWEEP_UNIT)
    a.set(previous[j], gradient[j])
    a.set(job.step[j], local[j] * constants.step)
    a.set(t0, absolute(job.step[j]))
    a.jump_unless("diverged", t0 - 64)
    a.call("move")
    a.set(t0, read(Port.PEAK))  # Waits for the move, which may still overflow.
    a.catch("overflow")
    a.call("commit")
    a.jump("iterate")
