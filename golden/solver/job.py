"""The state of one job, and the routines that every method shares.

Each statement here has its twin in the core's microcode, under the same names.
"""

from dataclasses import dataclass

import numpy as np

from fpgafit.golden.formats import Floats, Ints
from fpgafit.golden.solver.formats import FULL_SCALE, TINY, Weighting
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.golden.solver.registers import SWEEPS_SHIFT, Constants, Method, Norm, Status
from fpgafit.golden.solver.scalar import accumulate, ceiling, each, inner, inverse_root, total
from fpgafit.golden.solver.sweep import Sweeper


@dataclass(frozen=True)
class Setup:
    """What has been loaded into the core."""

    params: SolverParams
    limbs: Floats  # Limb, row, column.
    transform: Floats  # Limb, unknown, column.
    constants: Constants
    norm: Norm
    method: Method
    trace: bool
    gap: float
    max_sweeps: int


class Job:
    """Minimises ‖b + Q·z‖, keeping r = b + Q·z in the sweep engine.

    r is rescaled as it shrinks, so sizes are in local units: `unit` converts them to those of z,
    and `base` undoes the first scaling of a small b. `margin` bounds the error in any entry of r.
    """

    def __init__(self, setup: Setup, b: Ints) -> None:
        self.setup = setup
        self.engine = Sweeper(setup.params, setup.limbs, b)
        self.words: list[int] = []
        self.sweeps = 0
        self.unit, self.base, self.margin = FULL_SCALE, 1.0, 0.0
        self.upper = self.lower = 0.0
        self.z_high = self.z_low = np.zeros(setup.limbs.shape[2])
        self.digits, self.worth = self.z_high, 0.0
        self.keep()

    def move(self, step: Floats) -> None:
        """Round a step to digits and add Q times them to r. `commit` then adds them to z."""
        params, engine = self.setup.params, self.engine
        size = inner(np.abs(step), TINY)
        gain = ceiling(size)
        self.digits = np.floor(each(step / gain) * params.operand.one) / params.operand.one
        self.worth = total(gain * self.unit)
        limb_ratio = 2.0**-params.operand_bits
        allowance = total(self.setup.gap * self.lower)
        # Each pass rounds by half an LSB, but for a first pass whose gain leaves nothing to round.
        exact = gain >= params.operand.one**2 / RESIDUAL.one
        rounding = (params.limbs - exact) / 2 / RESIDUAL.one
        cost = size
        for limb in range(params.limbs):
            # A small step may leave out the low limbs, while the margin is well inside the gap.
            if limb and total(128 * cost, 16 * self.margin, -allowance) < 0:
                break
            engine.move(self.digits, gain, limb)
            gain, cost = total(gain * limb_ratio), total(cost * limb_ratio)
        self.margin = total(self.margin, cost, size * 2.0**-37, rounding)

    def commit(self) -> None:
        """z is the sum of two registers: the low one takes what the high one rounds off."""
        step = self.digits * self.worth
        high = each(self.z_high, self.z_low, step)
        self.z_low = each(self.z_high, self.z_low, step, -high)
        self.z_high = high

    def keep(self) -> None:
        """Make the current z the answer."""
        self.best_high = each(self.z_high * self.base)
        self.best_low = each(self.z_low * self.base)

    def zoom(self, size: float) -> None:
        """Rescale r by the power of two that brings `size` just under 1."""
        shrink = ceiling(total(size, TINY))
        self.unit = total(self.unit * shrink)
        self.margin = total(self.margin / shrink, 2 / RESIDUAL.one)
        self.engine.rescale(1 / shrink)

    def gradient(self, y: Ints, deep: bool) -> Floats:
        """Qᵀy, from one limb of Q or two."""
        gradient = each(self.engine.gradient(y))
        if deep:
            ratio = 2.0**-self.setup.params.operand_bits
            gradient = each(gradient, self.engine.gradient(y, 1) * ratio)
        return gradient

    def squares(self) -> tuple[Floats, float, float]:
        """Qᵀr, Σr² and rms(r), each to the full precision of a register."""
        engine, one = self.engine, self.setup.params.operand.one
        high = engine.weigh(Weighting.LINEAR, 1.0)
        gradient = self.gradient(high.y, deep=True)
        gradient = each(gradient, engine.gradient(engine.weigh(Weighting.LOW, one).y) / one)
        squares = total(total(high.moment), engine.weigh(Weighting.CROSS, one).mass * 2 / one)
        mean = total(squares * self.setup.constants.per_row, TINY * 2.0**-16)
        inverse = total(inverse_root(mean))
        root = total(mean * inverse)
        shortfall = total(mean, -root * root)
        return gradient, squares, total(root, shortfall * total(inverse / 2))

    def length(self, vector: Floats) -> float:
        """‖vector‖₂ to about 14 bits, and never much too small."""
        square = inner(vector * vector, TINY * 2.0**-17)
        return total(square * total(inverse_root(square)))

    def shortfall(self) -> float:
        """Negative once the gap is proven."""
        return total(self.upper, -self.lower, -self.setup.gap * self.lower)

    def verdict(self) -> Status:
        if self.shortfall() < 0:
            return Status.CONVERGED
        return Status.PRECISION_LIMIT if self.sweeps < self.setup.max_sweeps else Status.SWEEP_LIMIT

    def emit(self, *terms: float) -> None:
        self.words.append(int(accumulate(*([term] for term in terms))))

    def emit_sizes(self, first: float, second: float) -> None:
        """Send two local sizes, in the units of z."""
        scale = total(self.unit * self.base)
        self.emit(first * scale)
        self.emit(second * scale)

    def answer(self) -> None:
        """Send x, the objective and the bound."""
        halves = (self.best_high, self.best_low)
        x = accumulate(*(limb * half for limb in self.setup.transform for half in halves))
        self.words += x.tolist()
        self.emit_sizes(self.upper, self.lower)

    def finish(self, status: Status) -> None:
        sweeps = self.sweeps if status < Status.OVERFLOW else 0
        self.words.append(sweeps << SWEEPS_SHIFT | status)
