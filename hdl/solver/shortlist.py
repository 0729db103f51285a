"""One row lane's list of the rows that are worth pricing."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import SHARE
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.hdl.arith.ops import add_memory, register
from fpgafit.hdl.solver.layouts import beat_layout, candidate_layout


class Shortlist(wiring.Component):
    """While `building`, lists each finished row whose `size` reaches `cut`.

    `group` is the entry at `place`, one cycle later, and `listed` says whether there is one.
    """

    building: Signal
    cut: Signal
    done: Any
    size: Signal
    length: Signal
    place: Signal
    group: Signal
    listed: Signal

    def __init__(self, params: SolverParams) -> None:
        self.params = params
        super().__init__(
            {
                "building": In(1),
                "cut": In(SHARE.width),
                "done": In(beat_layout(params)),
                "size": In(candidate_layout(params)["size"].shape),
                "length": Out(range(params.max_groups + 1)),
                "place": In(range(params.max_groups)),
                "group": Out(range(params.max_groups)),
                "listed": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ram = add_memory(
            m,
            "ram",
            shape=self.group.shape(),
            depth=self.params.max_groups,
            attrs={"no_rw_check": 1},
        )
        writer, reader = ram.write_port(), ram.read_port()
        high = self.size[RESIDUAL.fraction - SHARE.fraction :] >= self.cut
        m.d.comb += [
            writer.en.eq(register(m, self.building & self.done.completes & high)),
            writer.addr.eq(self.length[: len(writer.addr)]),
            writer.data.eq(register(m, self.done.group)),
            reader.addr.eq(self.place),
            self.group.eq(reader.data),
        ]
        m.d.sync += self.listed.eq(self.place < self.length)
        with m.If(self.building & self.done.opens):
            m.d.sync += self.length.eq(0)
        with m.Elif(writer.en):
            m.d.sync += self.length.eq(self.length + 1)
        return m
