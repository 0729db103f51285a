"""Queues the reply, and stamps its last word with the job's cycle count."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import SUM
from fpgafit.golden.solver.params import SolverParams
from fpgafit.golden.solver.registers import CYCLES_SHIFT
from fpgafit.hdl.bus.ports import frame_signature


class Egress(wiring.Component):
    """A word is `promised` when its instruction issues, and written some cycles later.

    `room` says that one more may be promised, and `pending` that some have not yet left.
    """

    promised: Signal
    room: Signal
    pending: Signal
    write: Signal
    word: Signal
    last: Signal
    cycles: Signal
    o: Any

    def __init__(self, params: SolverParams) -> None:
        # Enough for the words in flight in the step unit, unless size matters more than speed.
        self.depth = 16 if params.deep_pipeline else 1
        super().__init__(
            {
                "promised": In(1),
                "room": Out(1),
                "pending": Out(1),
                "write": In(1),
                "word": In(SUM.width),
                "last": In(1),
                "cycles": In(SUM.width - CYCLES_SHIFT),
                "o": Out(frame_signature(SUM.width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = fifo.SyncFIFOBuffered(width=SUM.width + 1, depth=self.depth)
        stamp = Cat(Const(0, CYCLES_SHIFT), Mux(self.last, self.cycles, 0))
        m.d.comb += [
            queue.w_en.eq(self.write),
            queue.w_data.eq(Cat(self.word | stamp, self.last)),
            self.o.valid.eq(queue.r_rdy),
            self.o.payload.eq(queue.r_data),
            queue.r_en.eq(self.o.ready),
        ]

        owed, left = Signal(range(self.depth + 1)), Signal()
        m.d.sync += [left.eq(self.o.valid & self.o.ready), owed.eq(owed + self.promised - left)]
        m.d.comb += [self.room.eq(owed != self.depth), self.pending.eq(owed != 0)]
        return m
