"""Microcode: start the exchange unit, and prove what it finds."""

from fpgafit.golden.solver.formats import (
    CERTIFICATE_SCALE,
    DEFICIT_REACH,
    FULL_RANGE,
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
    SUM,
    TINY,
    TOLERANCE,
)
from fpgafit.golden.solver.params import RESIDUAL
from fpgafit.golden.solver.registers import Status
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.isa import POINT_LIFT_BITS, SWEEP_UNIT, Order, Port, Sink, Source, When
from fpgafit.hdl.solver.linker import TRANSFORM
from fpgafit.hdl.solver.microcode import job
from fpgafit.hdl.solver.microcode.job import constants, gap, margin, scratch, sweeps
from fpgafit.hdl.solver.terms import (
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

hurried_peak, pull, cost, settled, need = scalars("hurried_peak pull cost settled need")
pitch, top, sizes, level, gain, tries = scalars("pitch top sizes level gain tries")
# The proof leaves the job's own registers alone, since it may come to nothing.
unit, scale, worth, error, spill, cut, slack = scalars(
    "found_unit found_scale found_worth found_error spill cut found_slack"
)
lever, radius, wide_radius, reach, slant, arm = scalars(
    "lever found_radius wide_radius reach slant arm"
)
deficit, moment, height, lower = scalars("deficit moment height found_lower")
u0, u1, u2, u3 = scalars("u0 u1 u2 u3")
point, short = vectors("point short")


def get_ready(a: Assembler) -> None:
    """Done while b arrives, so nothing here may overflow."""
    a.set(pull, constants.projection / HURRIED_GAIN)
    a.set(hurried_peak, 2)
    with a.when(When.CAN_EXCHANGE), a.when(constants.spread / 2 - HURRIED_SPREAD / 2):
        a.set(hurried_peak, FULL_RANGE)
    a.send(Sink.TRIANGULAR, constants.step)
    a.send(Sink.TOLERANCE, gap * TOLERANCE)
    _send_budget(a)


def write_pitch(a: Assembler) -> None:
    a.set(pitch, constants.per_row * constants.boldness)


def hurry(a: Assembler) -> None:
    """Take the first least-squares step. Unless that ends the job, go on to "stepped"."""
    limb_ratio = 2.0**-a.params.operand_bits
    with a.unless(read(Port.PEAK) - hurried_peak):
        a.send(Sink.GAIN, HURRIED_GAIN)
        a.set(job.digits[j], job.gradient[j] * pull, Sink.DIGIT)
        a.sweep(Source.STEP)
        job.open_margin(a)
        a.set(job.worth, job.unit * HURRIED_GAIN)
        a.set(cost, absolute(job.digits[j], HURRIED_GAIN * limb_ratio))
        a.set(u1, gap * pitch)
        fixed = margin + 2 * limb_ratio * cost + 1 / RESIDUAL.one
        a.set(settled, fixed)
        a.set(margin, fixed + cost)
        _measure(a)
        with a.when(margin * MARGINS_PER_GAP + gap * LEAST_HURRIED_LEVEL - sizes * u1):
            _search(a, Order.BOLD)
        a.send(Sink.GAIN, HURRIED_GAIN * limb_ratio)
        a.sweep(Source.STEP, limb=1)
        a.set(margin, settled)
        a.jump("stepped")


def finish(a: Assembler) -> None:
    """Search from the least-squares fit. Falls through if nothing is proven."""
    with a.when(When.CAN_EXCHANGE):
        _measure(a)
        _search(a, Order.BOLD)
        a.sweep()  # For a fresh shortlist.
        a.set(level, sizes * pitch)
        _search(a, Order.BOLD)
        _search(a, Order.CAREFUL)


def write_proof(a: Assembler) -> None:
    """Follows a search to its end. Answers the job, or else returns."""
    with a.routine("prove"):
        _prepare(a)
        a.label("offered")
        a.jump("unproven", When.LOST)
        _draft(a)
        a.jump_unless("offered", When.FOUND)
        _conclude(a)
        with a.when(MAX_DEFICIT - deficit), a.when(-tries):
            a.order(Order.LOOSEN)
            a.set(tries, tries - 1)
            a.jump("offered")
        a.label("unproven")
        a.set(pitch, pitch / 2)
        a.set(sweeps, sweeps + read(Port.PIVOTS))
        _send_budget(a)


def _send_budget(a: Assembler) -> None:
    a.send(Sink.BUDGET, job.max_sweeps - sweeps - SWEEP_UNIT)


def _measure(a: Assembler) -> None:
    a.set(top, read(Port.PEAK) + TINY)
    a.set(sizes, read(Port.TOTAL))
    a.set(job.peak, read(Port.PEAK))
    a.set(gain, inverse_ceiling(top), Sink.GAIN)
    a.set(level, sizes * pitch)


def _search(a: Assembler, order: Order) -> None:
    bold = order is Order.BOLD
    a.send(Sink.LEVEL, level * gain if bold else 0)
    a.order(order)
    a.set(tries, MAX_LOOSENINGS if bold else 0)
    a.call("prove")


def _prepare(a: Assembler) -> None:
    """Whatever does not depend on the point. The last step is still to be committed to z."""
    exact = job.z_high[j] + job.z_low[j] + job.digits[j] * job.worth
    mean, square, root = u0, u1, u2
    a.set(unit, ceiling(top))
    a.set(scratch[j], exact)
    a.set(mean, constants.per_row * gain)
    a.set(square, job.peak * gain)
    a.set(lever, constants.spread / CERTIFICATE_SCALE)
    a.set(error, margin * gain + PRICE_ERROR)
    a.set(job.status, Status.CONVERGED / SUM.one)
    a.set(unit, job.unit * unit)

    a.set(job.best_low[j], exact - scratch[j])
    a.set(job.best_high[j], scratch[j] * job.base)
    a.set(spill, absolute(scratch[j], SPILL))
    a.set(scale, unit * job.base)
    a.set(u3, unit + TINY)
    a.set(mean, sizes * mean)
    a.set(radius, constants.radius * lever)
    a.set(root, inverse_root(lever))

    a.set(job.best_low[j], job.best_low[j] * job.base)
    a.set(worth, scale * (POINT_GAIN * 2.0**-POINT_LIFT_BITS))
    a.set(wide_radius, radius * DEFICIT_REACH)
    a.set(u3, inverse_ceiling(u3))
    a.set(square, square * mean)
    a.set(slant, constants.tilt * root)

    a.set(spill, spill * u3)
    a.set(slant, slant * root + SQUARES_ERROR)
    a.set(reach, square * radius)
    a.set(root, inverse_root(square))
    a.set(reach, reach * root)


def _draft(a: Assembler) -> None:
    """x and the lower bound are worked out while the unit checks its offer."""
    gradient, squares, root, drop = job.gradient, u0, u1, u2
    a.order(Order.CERTIFY)
    a.set(point[j], read(Port.POINT, 2.0**-POINT_LIFT_BITS))
    a.set(short[j], job.best_high[j] + read(Port.POINT, worth))
    a.order(Order.CHECK)
    a.set(gradient[j], read(Port.DUAL_GRADIENT, CERTIFICATE_SCALE))
    a.set(moment, read(Port.DUAL_MOMENT))
    a.set(deficit, read(Port.DUAL_DEFICIT))
    a.set(cut, absolute(point[j], POINT_ERROR))
    a.set(squares, gradient[j] * gradient[j])
    a.set(arm, reach + moment * radius + absolute(deficit, wide_radius))
    a.set(height, moment + moment * deficit)
    a.set(slack, error + cut)
    a.set(root, inverse_root(squares))
    a.set(drop, squares * arm)
    a.set(lower, height - error - slant * arm - root * drop)
    a.set(scratch[i], TRANSFORM[0][i, j] * short[j], Sink.DRAFT)


def _conclude(a: Assembler) -> None:
    """Falls through if the gap is not proven."""
    upper = read(Port.WORST) + slack
    with a.unless(When.LONG_TRANSFORM):
        a.set(job.first, upper + spill)
        with a.when(upper + spill - lower - gap * lower):
            a.set(scratch[i], 0, Sink.DRAFTED)
            a.send(Sink.WORD, job.first * scale)
            a.send(Sink.WORD, lower * scale)
            a.send(Sink.LAST_WORD, sweeps + read(Port.PIVOTS) + job.status)
            a.jump("idle")
    with a.when(upper - lower - gap * lower):
        a.set(job.best_low[j], job.best_low[j] + read(Port.POINT, worth))
        a.set(job.upper, upper)
        a.set(job.lower, lower)
        a.set(job.unit, unit)
        a.set(sweeps, sweeps + read(Port.PIVOTS))
        a.jump("answer")
