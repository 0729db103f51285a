"""One row lane's prices: its residuals at the exchange unit's point."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import POINT, PRICE, SHARE, SIZE
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.hdl.arith.ops import delay, exceeds, hold, narrow, register, replica
from fpgafit.hdl.solver.exchange.layouts import SIZE_STAGE, VISIT_STAGE, Rows, visit_layout
from fpgafit.hdl.solver.exchange.shortlist import Shortlist
from fpgafit.hdl.solver.layouts import view_layout
from fpgafit.hdl.solver.stages import PARTS_STAGE


class Pricer(wiring.Component):
    """Turns each `visit` into a row of this lane, and keeps the worst that a pass judges.

    visit ─▶ Shortlist ─▶ `group` ─▶ (array) ─▶ view.parts ──┐
                 ▲                              view.height ─┴─ Σ ─▶ size ─┬─▶ `best_size`
                 └─────────────────────────────────────────────────────────┘

    `visit` is at `VISIT_STAGE`, and `group` and `fold` at stage 0. `best_size` stands at
    `BEST_STAGE`, and the rest of that row a cycle later. Scanned rows are not judged: they only
    compete to be hot. The shortlist also watches the sweep engine's own passes.
    """

    visit: Any
    view: Any
    cut: Signal
    group: Signal
    fold: Signal
    best_size: Signal
    best_group: Signal
    best_negative: Signal
    length: Signal

    def __init__(self, params: SolverParams) -> None:
        self.params = params
        group = range(params.max_groups)
        super().__init__(
            {
                "visit": In(visit_layout(params)),
                "view": In(view_layout(params)),
                "cut": In(SHARE.width),
                "group": Out(group),
                "fold": Out(1),
                "best_size": Out(SIZE.width),
                "best_group": Out(group),
                "best_negative": Out(1),
                "length": Out(range(params.max_groups + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.shortlist = shortlist = Shortlist(self.params)
        visits = {VISIT_STAGE + 1: replica(m, self.visit)}
        for stage in range(VISIT_STAGE + 2, SIZE_STAGE + 1):
            visits[stage] = register(m, visits[stage - 1], "visit")
        m.d.comb += [
            shortlist.visit.eq(visits[VISIT_STAGE + 1]),
            self.group.eq(Mux(visits[0].rows.as_value()[-1], self.best_group, shortlist.group)),
            shortlist.cut.eq(self.cut),
            self.fold.eq(visits[0].fold),
            self.length.eq(shortlist.length),
        ]

        present = delay(m, shortlist.present, PARTS_STAGE, "present")
        price = self._price(m, present, visits[PARTS_STAGE].fold)
        size = register(m, _size(Mux(price[-1], ~price, price), PRICE.fraction), "size")
        completes = present & visits[PARTS_STAGE].completes
        priced = delay(m, completes, 2, "priced")
        judged = delay(m, completes & (visits[PARTS_STAGE].rows != Rows.SCANNED), 2, "judged")
        group, opening = delay(m, shortlist.group, SIZE_STAGE, "group"), visits[SIZE_STAGE - 1]
        self._track(m, opening.opens, judged, size, Cat(group, register(m, price[-1])))

        swept, sighting = self.view, shortlist.sighting
        m.d.comb += [
            sighting.valid.eq(priced | swept.completes),
            sighting.group.eq(Mux(priced, group, swept.group)),
            sighting.size.eq(Mux(priced, size, _size(swept.size, RESIDUAL.fraction))),
            sighting.opens.eq(swept.opens | opening.opens),
            sighting.rewinds.eq(swept.opens | (opening.rows != Rows.HOT)),
            sighting.relists.eq(swept.opens | (opening.rows == Rows.NUMBERED)),
            sighting.cuts.eq(~swept.opens),
        ]
        return m

    def _price(self, m: Module, present: Value, continues: Value) -> Value:
        """The sum waits through any beat that is not its own."""
        places = self.params.operand.fraction + POINT.fraction - PRICE.fraction
        price = Signal(signed(PRICE.width), reset_less=True)
        parts = (part.shift_right(places) for part in self.view.parts)
        with m.If(present):
            m.d.sync += price.eq(
                narrow(sum(parts, Mux(continues, price, self.view.height)), PRICE.width)
            )
        return price

    def _track(self, m: Module, opening: Value, judged: Value, size: Value, row: Value) -> None:
        best = Signal.like(size, reset_less=True, name="best")
        better = judged & exceeds(size, best)
        with m.If(opening):
            m.d.sync += best.eq(0)
        with m.Elif(better):
            m.d.sync += best.eq(size)
        m.d.comb += self.best_size.eq(best)
        hold(m, Cat(self.best_group, self.best_negative), register(m, row), register(m, better))


def _size(magnitude: Value, fraction: int) -> Value:
    kept = magnitude[fraction - SIZE.fraction :]
    return Mux(kept[SIZE.width :].any(), SIZE.most, kept[: SIZE.width])
