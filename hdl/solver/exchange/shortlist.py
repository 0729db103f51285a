"""One row lane's list of the rows that are worth pricing, and the hottest few of them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fpgafit.golden.solver.formats import HOT_ROWS, LIST_REACH_BITS, SHARE, SIZE
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.ops import add_memory, exceeds, register
from fpgafit.hdl.solver.exchange.layouts import Rows, sighting_layout, visit_layout


class Shortlist(wiring.Component):
    """Keeps the largest rows of each pass in order, and lists the large rows of a pass over all.

    sighting ─┬─▶ hot rows ────────────────────────────────────┬─▶ `group`
              └─ near the first of them, or at `cut`? ─▶ RAM ──┘

    Two cycles after a `visit`, `group` is the row that it names, and `present` says that it is to
    be priced. A `sighting` has taken effect two cycles later too.
    """

    sighting: Any
    visit: Any
    cut: Signal
    group: Signal
    present: Signal
    length: Signal

    def __init__(self, params: SolverParams) -> None:
        self.params = params
        super().__init__(
            {
                "sighting": In(sighting_layout(params)),
                "visit": In(visit_layout(params)),
                "cut": In(SHARE.width),
                "group": Out(range(params.max_groups)),
                "present": Out(1),
                "length": Out(range(params.max_groups + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        visit, seen = self.visit, register(m, self.sighting, "seen")
        hot = self._sort(m, seen)
        listed = self._list(m, seen, hot[0].size)

        named = hot[visit.index[: exact_log2(HOT_ROWS)]]
        is_hot = visit.rows == Rows.HOT
        is_listed = (visit.rows == Rows.LISTED) | (visit.rows == Rows.SCANNED)
        other = register(m, Mux(is_hot, named.group, visit.index[: len(self.group)]))
        exists = Mux(is_listed, exceeds(self.length, visit.index), ~is_hot | named.valid)
        m.d.comb += [
            self.group.eq(register(m, Mux(register(m, is_listed), listed, other), "group")),
            self.present.eq(register(m, register(m, visit.prices) & register(m, exists))),
        ]
        return m

    def _sort(self, m: Module, seen: Any) -> Any:
        """An insertion sort, a row a cycle. A row that is seen twice keeps its one place."""
        cell = data.StructLayout({"size": SIZE.width, "valid": 1, "group": len(self.group)})
        cells: list[Any] = [Signal(cell, reset_less=True, name="hot") for _ in range(HOT_ROWS)]
        coming = self.sighting
        known = Cat(held.valid & (held.group == coming.group) for held in (*cells, seen)).any()
        fresh = register(m, coming.valid & (seen.opens | ~known), "fresh")
        beats = [exceeds(Cat(seen.size, 1), Cat(held.size, held.valid)) for held in cells]
        new = Cat(seen.size, 1, seen.group)
        for place, held in enumerate(cells):
            with m.If(fresh & beats[place]):
                m.d.sync += held.eq(Mux(beats[place - 1], cells[place - 1], new) if place else new)
            with m.If(seen.opens):
                m.d.sync += Cat(held.size, held.valid).eq(0)
        return data.ArrayLayout(cell, HOT_ROWS)(Cat(cells))

    def _list(self, m: Module, seen: Any, largest: Value) -> Value:
        """Gives the listed row that `visit` named a cycle ago."""
        visit, size = self.visit, self.sighting.size
        ram = add_memory(
            m, "ram", shape=len(self.group), depth=self.params.max_groups, attrs={"no_rw_check": 1}
        )
        writer, reader = ram.write_port(), ram.read_port()
        place, listing, cutting = Signal.like(self.group, name="place"), Signal(), Signal()
        reach = register(m, sum((size[bits:] for bits in LIST_REACH_BITS), size), "reach")
        high = ~exceeds(largest, reach) | cutting & ~exceeds(self.cut, seen.size)
        scans = visit.rows == Rows.SCANNED
        m.d.comb += [
            writer.en.eq(register(m, listing & seen.valid & ~seen.opens & high)),
            writer.addr.eq(self.length[: len(writer.addr)]),
            writer.data.eq(register(m, seen.group)),
            reader.addr.eq(Mux(scans, place, visit.index[: len(place)])),
        ]
        with m.If(writer.en):
            m.d.sync += self.length.eq(self.length + 1)
        last = register(m, (self.length - 1)[: len(place)])
        with m.If(visit.prices & scans & visit.completes & exceeds(self.length, visit.index)):
            m.d.sync += place.eq(Mux(place == last, 0, place + 1))
        with m.If(seen.opens):
            m.d.sync += Cat(listing, cutting).eq(Cat(seen.relists, seen.cuts))
            with m.If(seen.rewinds):
                m.d.sync += place.eq(0)
            with m.If(seen.relists):
                m.d.sync += self.length.eq(0)
        return reader.data
