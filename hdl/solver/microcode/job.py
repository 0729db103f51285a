"""Microcode: the start and end of a job, and the routines that every method shares."""

from types import SimpleNamespace

from fpgafit.golden.solver.formats import FULL_SCALE, SUM, TINY, Weighting
from fpgafit.golden.solver.params import RESIDUAL, SAMPLE
from fpgafit.golden.solver.registers import Status
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.isa import Port, Sink, Source, Unit, When
from fpgafit.hdl.solver.linker import CONSTANTS, TRANSFORM
from fpgafit.hdl.solver.terms import (
    Register,
    absolute,
    ceiling,
    i,
    inverse_ceiling,
    inverse_root,
    j,
    read,
    scalars,
    vectors,
)

constants = SimpleNamespace(**CONSTANTS)

sweeps, max_sweeps, gap, status = scalars("sweeps max_sweeps gap status")
unit, base, lsb, margin, upper, lower = scalars("unit base lsb margin upper lower")
z_high, z_low, best_high, best_low = vectors("z_high z_low best_high best_low")

# Arguments and results of the routines.
step, digits, gradient, measured = vectors("move_step digits gradient measured")
worth, size, length, squares, rms = scalars("worth size length squares rms")
first, second, peak = scalars("first second peak")
# Scratch, which a call does not preserve.
t0, t1, t2, t3 = scalars("t0 t1 t2 t3")
(scratch,) = vectors("scratch")


def write_end(a: Assembler) -> None:
    _end(a)
    _move(a)
    _commit(a)
    _measures(a)


def finish(a: Assembler, outcome: Status) -> None:
    """Answer with the current z."""
    a.set(status, outcome / SUM.one)
    a.jump("last_iterate")


def verdict(a: Assembler) -> None:
    """Answer with the z that was kept, and the status that the bounds support."""
    a.set(status, Status.CONVERGED / SUM.one)
    a.jump("answer", upper - lower - gap * lower)
    a.set(status, Status.PRECISION_LIMIT / SUM.one)
    a.jump("answer", sweeps - max_sweeps)
    a.set(status, Status.SWEEP_LIMIT / SUM.one)
    a.jump("answer")


def _fail(a: Assembler, outcome: Status) -> None:
    a.send(Sink.LAST_WORD, outcome / SUM.one)
    a.jump("idle")


def open_margin(a: Assembler) -> None:
    a.set(margin, constants.input_error * lsb + 1 / SUM.one)


def keep(a: Assembler) -> None:
    a.set(best_high[j], z_high[j] * base)
    a.set(best_low[j], z_low[j] * base)


def zoom(a: Assembler, size: Register) -> None:
    """Get ready for a pass that brings `size` just under 1."""
    a.set(t0, size + TINY)
    a.set(t1, inverse_ceiling(t0), Sink.GAIN)
    a.set(t2, ceiling(t0))


def zoomed(a: Assembler) -> None:
    """The book-keeping of `zoom`, to be done while its pass runs."""
    a.set(unit, unit * t2)
    a.set(margin, margin * t1 + 2 / RESIDUAL.one)


def add_low_limb(a: Assembler, weighting: Weighting) -> None:
    a.sweep(weighting=weighting, limb=1)
    a.set(gradient[j], gradient[j] + read(Port.GRADIENT, 2.0**-a.params.operand_bits))


def write_beginning(a: Assembler) -> None:
    """Between jobs the bus owns the register file, so nothing is stored until b comes."""
    a.label("idle")
    a.catch("overflow")
    a.send(Sink.GAIN, 1)
    a.send(Sink.SHARPNESS, 1)
    a.label("await")
    a.jump_unless("await", When.FRAME)
    if not a.params.follows_input:
        _admit(a)
    a.sweep(Source.INPUT, Weighting.LINEAR)
    for register in (sweeps, margin, upper, lower):
        a.set(register, 0)
    a.set(unit, FULL_SCALE)
    a.set(base, 1)
    a.set(lsb, 1 / SAMPLE.one)
    a.set(gap, read(Port.GAP))
    a.set(max_sweeps, read(Port.MAX_SWEEPS))
    a.set(z_high[j], 0)
    a.set(z_low[j], 0)


def write_dispatch(a: Assembler) -> None:
    """Waits for the first pass, and falls through to the default method."""
    if a.params.follows_input:
        _admit(a)
    a.launch(Unit.RELEASE)
    a.jump("euler", When.EULER)


def _admit(a: Assembler) -> None:
    a.launch(Unit.BEGIN)
    a.jump("refuse", When.BAD_FRAME)


def _end(a: Assembler) -> None:
    a.label("last_iterate")
    keep(a)
    a.label("answer")
    a.set(first, upper)
    a.set(second, lower)
    a.catch("overflow")
    high, low = (limb[i, j] * best_high[j] + limb[i, j] * best_low[j] for limb in TRANSFORM)
    with a.when(When.LONG_TRANSFORM):
        a.set(scratch[i], high + low, Sink.WORD)
    with a.unless(When.LONG_TRANSFORM):
        a.set(scratch[i], high, Sink.WORD)
    a.call("emit_sizes")
    a.send(Sink.LAST_WORD, sweeps + status)
    a.jump("idle")

    a.label("refuse")
    a.launch(Unit.RELEASE)
    _fail(a, Status.REFUSED)
    a.label("abort")
    a.jump_unless("idle", When.REPLYING)
    _fail(a, Status.ABORTED)
    a.label("overflow")
    _fail(a, Status.OVERFLOW)

    a.label("trace")  # A second way in, which sends `first` and max|r|.
    a.set(second, read(Port.PEAK))
    a.catch("overflow")
    with a.routine("emit_sizes"):
        a.set(t0, unit * base)
        a.send(Sink.WORD, first * t0)
        a.send(Sink.WORD, second * t0)


def _move(a: Assembler) -> None:
    params = a.params
    limb_ratio = 2.0**-params.operand_bits
    gain, inverse, cost, allowance, rounding = t0, t1, t2, t3, t1
    with a.routine("move"):
        a.set(size, absolute(step[j]) + TINY)
        a.set(allowance, gap * lower)
        a.set(inverse, inverse_ceiling(size))
        a.set(gain, ceiling(size), Sink.GAIN)
        a.set(digits[j], step[j] * inverse, Sink.DIGIT)
        a.sweep(Source.STEP)
        a.set(worth, gain * unit)
        a.set(rounding, params.limbs / 2 / RESIDUAL.one)
        with a.unless(gain - params.operand.one**2 / RESIDUAL.one):
            a.set(rounding, (params.limbs - 1) / 2 / RESIDUAL.one)
        a.set(cost, size * limb_ratio)
        for limb in range(1, params.limbs):
            a.jump("moved", 128 * cost + 16 * margin - allowance)
            a.set(cost, cost * limb_ratio)
            a.set(gain, gain * limb_ratio, Sink.GAIN)
            a.sweep(Source.STEP, limb=limb)
        a.label("moved")
        a.set(margin, margin + cost + size * 2.0**-37 + rounding)


def _commit(a: Assembler) -> None:
    with a.routine("commit"):
        exact = z_high[j] + z_low[j] + digits[j] * worth
        a.set(scratch[j], exact)
        a.set(z_low[j], exact - scratch[j])
        a.set(z_high[j], scratch[j])


def _measures(a: Assembler) -> None:
    one = a.params.operand.one
    with a.routine("length"):
        a.set(t0, measured[j] * measured[j] + TINY * 2.0**-17)
        a.set(t1, inverse_root(t0))
        a.set(length, t0 * t1)

    mean, inverse = t0, t1
    with a.routine("squares"):
        a.sweep(weighting=Weighting.LINEAR)
        a.set(gradient[j], read(Port.GRADIENT))
        a.set(squares, read(Port.MOMENT))
        add_low_limb(a, Weighting.LINEAR)
        a.send(Sink.SHARPNESS, one)
        a.sweep(weighting=Weighting.LOW)
        a.set(gradient[j], gradient[j] + read(Port.GRADIENT, 1 / one))
        a.sweep(weighting=Weighting.CROSS)
        a.set(squares, squares + read(Port.MASS, 2 / one))
        a.set(mean, squares * constants.per_row + TINY * 2.0**-16)
        a.send(Sink.SHARPNESS, 1)
        a.set(inverse, inverse_root(mean))
        a.set(rms, mean * inverse)
        a.set(inverse, inverse / 2)
        a.set(t2, mean - rms * rms)
        a.set(rms, rms + t2 * inverse)
