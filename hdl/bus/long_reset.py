"""Makes a reset of any length, or none at all, safe for a core."""

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from fpgafit.golden.registers import RESET_CYCLES
from fpgafit.hdl.bus.ports import Core


class LongReset(Core):
    """Keeps `core` in reset, and its bus and input waiting, after power-up and after each reset.

    That also outlasts the time that an iCE40's block RAM takes to wake after configuration.
    """

    def __init__(self, core: Core) -> None:
        self.core = core
        super().__init__(core.map, core.output_width)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer = Signal(exact_log2(RESET_CYCLES) + 1)
        awake = timer[-1]
        m.d.sync += timer.eq(timer + ~awake)
        m.submodules.held = ResetInserter(~awake)(self.core)
        wiring.connect(m, wiring.flipped(self), self.core)
        with m.If(~awake):
            m.d.comb += [self.core.i.valid.eq(0), self.i.ready.eq(0)]
        return m
