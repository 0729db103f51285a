"""Microcode for one step of each rule. Lengths and norms are logarithms."""

from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer import recipe as r
from fpgafit.golden.trainer.recipe import Momentum, Rule
from fpgafit.hdl.trainer.assembler import Assembler, Expression, Label, read
from fpgafit.hdl.trainer.isa import Input, Output
from fpgafit.hdl.trainer.microcode.datapath import Datapath
from fpgafit.hdl.trainer.updater import Base, mode

UNKNOWN = -1
"""No norm's logarithm is negative."""


class Rules:
    """Each routine steps on the datapath's current batch; `accelerated` is given `length`."""

    def __init__(self, asm: Assembler, path: Datapath) -> None:
        self.asm, self.path = asm, path
        self.length, self.momentum = asm.variable(), asm.variable()
        self._shift, self._exponent, self._norm, self._recent_norm, self._mini_length = (
            asm.variable() for _ in range(5)
        )
        self._found, self._stride, self._lowest, self._start_error = (
            asm.variable() for _ in range(4)
        )
        self._log_step, self._scratch = asm.variable(), asm.variable()

    def begin(self) -> None:
        self._shift.set(r.FIRST_SHIFT)
        self._found.set(0)
        self._log_step.set(self.asm.settings["log_step"] * 1)  # Extends its sign.
        self._mini_length.set((self.path.log2(self.path.weights) >> 2) + r.LENGTH_VALUES)
        with self.asm.when(read(Input.LABELLED)):
            self._mini_length.set(self._mini_length + (r.LENGTH_LABELS - r.LENGTH_VALUES))

    def forget_norm(self) -> None:
        self._recent_norm.set(UNKNOWN)

    def length_for(self, log_error: Expression) -> Expression:
        """β · E^(1/r)."""
        self._scratch.set(log_error)
        self.path.clamp(self._scratch, least=f.LOG.least)
        return (self._scratch * self.asm.settings["power"] >> f.POWER.fraction) + self._log_step

    def published(self, done: Label) -> None:
        """The datapath must hold the batch's error. Ends at `done`, or falls through to it."""
        asm, path = self.asm, self.path
        asm.call(self._normalised_gradient)
        with asm.when(read(Input.RULE).equals(Rule.STEEPEST)):
            self._search()
            asm.jump(done)
        with asm.when(read(Input.RULE).equals(Rule.SUPERLINEAR)):
            self.length.set(self.length_for(path.log_error))
            asm.call(self._attenuate)
            path.update(move=1, damp=1)
            asm.jump(done)
        self._norm.set(0)
        self.length.set(self._exponent + self._log_step - f.GRADIENT_FRACTION * f.LOG.one)
        asm.call(self._attenuate)
        path.update(move=1)

    def accelerated(self) -> None:
        """`momentum` is an updater mode."""
        self.asm.call(self._normalised_gradient)
        self.asm.call(self._attenuate)
        self.path.mode.set(self.momentum + mode(move=1))
        self.asm.call(self.path.replay)

    def streamed(self) -> None:
        asm, path, recent = self.asm, self.path, self._recent_norm
        moved = Label()
        self.length.set(self.length + self._mini_length)
        with asm.when(recent < 0):
            asm.call(self._normalised_gradient)
            recent.set(self._norm + self._exponent)
            asm.call(self._aim)
            asm.call(path.replay)
            asm.jump(moved)
        asm.call(self._aim)
        asm.call(path.gradient)
        asm.place(moved)
        recent.set(recent - r.NORM_DECAY)
        self._norm.set((path.reading(Input.LOG) >> 1) + self._exponent)
        with asm.when(self._norm >= recent):
            recent.set(self._norm)

    def _aim(self) -> None:
        """Set the updater up for a step that is divided by the recent norm."""
        self._shift.set((self._recent_norm >> f.LOG.fraction) - r.NORM_BITS_AIM)
        self.asm.call(self._apply_shift)
        self._norm.set(self._recent_norm - self._exponent)
        self.asm.call(self._attenuate)
        self.path.mode.set(mode(move=1, momentum=Momentum.LOW))

    def _apply_shift(self) -> None:
        self.path.clamp(self._shift, least=0)
        self.path.configure(Output.SHIFT, self._shift)
        self._exponent.set(self._shift * f.LOG.one)

    def _attenuate(self) -> None:
        """Make mantissas of the current norm into a step of `length`."""
        self._scratch.set(self._norm - self.length - r.STEP_BIAS)
        self.path.clamp(self._scratch, 0, f.MAX_ATTENUATION)
        self.path.configure(Output.ATTENUATION, self._scratch)

    def _normalised_gradient(self) -> None:
        asm, path, norm, shift = self.asm, self.path, self._norm, self._shift
        measure, again = Label(), Label()
        asm.call(self._apply_shift)
        path.mode.set(mode())
        asm.call(path.gradient)
        asm.jump(measure)
        asm.place(again)
        asm.call(self._apply_shift)
        asm.call(path.replay)
        asm.place(measure)
        norm.set(path.reading(Input.LOG) >> 1)
        with asm.when(norm >= (r.NORM_BITS_MOST + 1) * f.LOG.one):
            shift.set(shift + (r.NORM_BITS_MOST + 1 - r.NORM_BITS_LEAST))
            asm.jump(again)
        with asm.when(norm < r.NORM_BITS_LEAST * f.LOG.one, shift):
            shift.set((norm >> f.LOG.fraction) + shift - r.NORM_BITS_AIM)
            asm.jump(again)

    def _search(self) -> None:
        asm, path, length, found = self.asm, self.path, self.length, self._found
        self._start_error.set(path.error)
        asm.call(path.keep)
        shorten = asm.place()
        length.set(found)
        asm.call(self._go)
        asm.call(path.evaluate)
        self._lowest.set(path.error)
        with asm.when(path.error >= self._start_error, found >= r.SHORTEST + f.LOG.one):
            found.set(found - f.LOG.one)
            asm.jump(shorten)
        for stride in r.SEARCH_STRIDES:
            self._stride.set(stride)
            asm.call(self._walk)
        length.set(found)
        asm.call(self._go)

    def _walk(self) -> None:
        """Take strides along the line for as long as the error falls."""
        asm, path, length = self.asm, self.path, self.length
        again = asm.place()
        length.set(self._found + self._stride)
        with asm.when(length >= r.SHORTEST, ~length.exceeds(r.LONGEST)):
            asm.call(self._go)
            asm.call(path.evaluate)
            with asm.when(path.error < self._lowest):
                self._lowest.set(path.error)
                self._found.set(length)
                asm.jump(again)

    def _go(self) -> None:
        """Move to `length` along the line from the kept weights."""
        self.asm.call(self._attenuate)
        self.path.update(move=1, base=Base.KEPT)
