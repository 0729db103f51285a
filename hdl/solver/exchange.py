"""The exchange unit: the dual simplex method for the minimax fit, priced by the sweep engine."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from fpgafit.golden.solver.formats import FENCE_BITS, PIVOTS_PER_COLUMN, SHARE, SHORTLIST_BITS
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.golden.solver.registers import SWEEP_BITS
from fpgafit.hdl.arith.multiplier import multiply
from fpgafit.hdl.arith.ops import delay, delay_flag, negate_if, register
from fpgafit.hdl.solver.basis import POINT_SLOT, Basis
from fpgafit.hdl.solver.isa import Source
from fpgafit.hdl.solver.issuer import REQUEST
from fpgafit.hdl.solver.layouts import HEIGHT
from fpgafit.hdl.solver.pivot import Pivoter
from fpgafit.hdl.solver.stages import Stages
from fpgafit.hdl.solver.sweep import SweepEngine

SEARCH = data.StructLayout(
    {"level": SHARE.width, "threshold": SHARE.width, "tolerance": SHARE.width, "budget": SWEEP_BITS}
)


class ExchangeUnit(wiring.Component):
    """Searches for the minimax point, and then adds up its dual certificate.

        ┌──▶ price the shortlist ──▶ fetch the worst row ──▶ pivot ──┐
        └────────────────────────────────────────────────────────────┘
                  │ none is too high                  ▲ one is
                  └──▶ price every row, and list the high ones ──▶ certify

    It is `busy` from the cycle after `start`. If it has then `found` a point, that is in `digits`,
    the engine holds its max|r| and the first fold of the certificate's gradient (`again` sums
    the next), and `mass` and `moment` are Σ|y|
    and y·r. The unit drives the engine's `cut` and `probe`, and asks for passes with `price`.
    """

    start: Signal
    again: Signal
    search: Any
    columns: Signal
    busy: Signal
    found: Signal
    sweeps: Signal
    mass: Signal
    moment: Signal
    price: Signal
    request: Any

    def __init__(self, params: SolverParams, engine: SweepEngine) -> None:
        self.params, self.engine = params, engine
        self.basis = Basis(params)
        self.digits = self.basis.digits
        slots = params.exchange_columns + 1
        self._slot = data.StructLayout(
            {
                "lane": range(params.row_lanes),
                "group": range(params.max_groups),
                "negative": 1,
                "height": HEIGHT,
                "is_row": 1,  # Rather than a fence.
            }
        )
        super().__init__(
            {
                "start": In(1),
                "again": In(1),
                "search": In(SEARCH),
                "columns": In(range(slots)),
                "busy": Out(1),
                "found": Out(1),
                "sweeps": Out(range(PIVOTS_PER_COLUMN * slots + 1)),
                "mass": Out(SHARE.width + ceil_log2(slots)),
                "moment": Out(signed(SHARE.width + HEIGHT.width + ceil_log2(slots))),
                "price": Out(1),
                "request": Out(REQUEST),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        engine, basis = self.engine, self.basis
        m.submodules.pivoter = pivoter = Pivoter(self.params, basis)
        entering = Signal(self._slot, reset_less=True)
        m.d.comb += [
            basis.columns.eq(register(m, self.columns)),
            basis.start_level.eq(self.search.level),
            basis.height.eq(entering.height),
        ]

        most = (basis.columns + 1) << ceil_log2(PIVOTS_PER_COLUMN)
        spent = register(m, (self.sweeps == self.search.budget) | (self.sweeps == register(m, most)))
        allowance = multiply(m, basis.level, self.search.tolerance)[SHARE.fraction :]
        best = engine.best
        above = best.size[RESIDUAL.fraction - SHARE.fraction :] > register(m, basis.level + allowance)
        strayed = register(m, basis.strays.any())
        fetching, fencing, certifying, certified = (Signal(name=name) for name in ("fetching", "fencing", "certifying", "certified"))
        # Pricing starts so that its first tile meets the point's new digits.
        repriced = delay_flag(m, pivoter.moved, basis.LATENCY - Stages(self.params).issue - 1)
        listed = self.request.listed

        def price(source: Source, only_listed: bool) -> None:
            m.d.sync += [self.price.eq(1), self.request.command.source.eq(source), listed.eq(only_listed)]
            m.next = "pricing"

        m.d.sync += [self.price.eq(0), self.request.prices.eq(1)]
        with m.FSM():
            with m.State("idle"):
                m.d.comb += [pivoter.reset.eq(self.start), certifying.eq(self.again)]
                m.d.sync += self.busy.eq(self.start | self.again)
                with m.If(self.start):
                    m.d.sync += [self.found.eq(0), self.sweeps.eq(0)]
                    m.d.sync += engine.cut.eq(self.search.threshold)
                    price(Source.NOTHING, False)
                with m.If(self.again):
                    m.next = "certify"
            with m.State("pricing"), m.If(~self.price & ~engine.busy & pivoter.idle):
                height = Mux(best.negative, ~best.start, best.start)
                m.d.sync += entering.eq(Cat(best.lane, best.group, best.negative, height, 1))
                with m.If(pivoter.failed | spent):
                    m.next = "ending"
                with m.Else():
                    m.d.sync += self.sweeps.eq(self.sweeps + 1)
                    with m.If(strayed):
                        m.next = "fence"
                    with m.Elif(above):
                        m.next = "fetch"
                    with m.Else():
                        m.next = "satisfied"
            with m.State("fence"):
                m.d.comb += fencing.eq(1)
                m.d.sync += Cat(entering.height, entering.is_row).eq(0)
                m.next = "pivoting"
            with m.State("fetch"):
                m.d.comb += fetching.eq(1)
                m.next = "pivoting"
            with m.State("pivoting"):
                with m.If(repriced):
                    price(Source.STEP, True)
                with m.Elif(pivoter.futile & entering.is_row):
                    m.next = "satisfied"
                with m.Elif(pivoter.futile):
                    m.next = "ending"
            with m.State("satisfied"):
                with m.If(listed):
                    m.d.sync += engine.cut.eq(basis.level - basis.level[SHORTLIST_BITS:])
                    price(Source.STEP, False)
                with m.Else():
                    m.d.comb += certifying.eq(1)
                    m.d.sync += self.found.eq(1)
                    m.next = "certify"
            with m.State("certify"), m.If(certified):
                m.next = "ending"
            with m.State("ending"):
                m.d.sync += self.busy.eq(0)
                m.next = "idle"

        self._enter(m, pivoter, entering, fetching, fencing)
        m.d.comb += certified.eq(self._certify(m, pivoter, entering, certifying))
        return m

    def _folds(self, m: Module, start: Value) -> tuple[Value, Value]:
        """Whether a probe is under way, and its fold: one a cycle, from the cycle of `start`."""
        fold = Signal.like(self.engine.probe.fold)
        active = start | (fold != 0)
        m.d.sync += fold.eq(Mux(active & (fold != self.engine.shape.last_fold), fold + 1, 0))
        return active, fold

    def _enter(self, m: Module, pivoter: Pivoter, row: Any, fetching: Value, fencing: Value) -> None:
        """Fill `basis.entering`, from the matrix or with a fence, and start the pivot."""
        params, engine, basis = self.params, self.engine, self.basis
        active, fold = self._folds(m, fetching)
        with m.If(active):
            weight = Mux(row.negative, -1, 1)
            m.d.comb += [Cat(engine.probe.valid, engine.probe.lane, engine.probe.group, engine.probe.fold).eq(Cat(1, row.lane, row.group, fold)), engine.probe.weight.eq(weight)]
        lag = Stages(params).column_sum
        arrives, arriving = delay_flag(m, active, lag), delay(m, fold, lag)

        first_stray = register(m, basis.strays & -basis.strays)
        fence = params.operand.one >> FENCE_BITS
        clearing = register(m, fetching | fencing)
        for column, entry in enumerate(basis.entering):
            entry_fold, lane = divmod(column, params.column_lanes)
            with m.If(arrives & (arriving == entry_fold)):
                m.d.sync += entry.eq(engine.column_sums[lane][: len(entry)])
            with m.Elif(clearing):
                stray = first_stray[column] & ~row.is_row
                m.d.sync += entry.eq(Mux(stray, Mux(basis.signs[column], -fence, fence), 0))
        last = active & (fold == engine.shape.last_fold)
        m.d.comb += pivoter.enter.eq(delay_flag(m, last, lag + 1 - pivoter.ENTER_CYCLES) | fencing)

    def _certify(self, m: Module, pivoter: Pivoter, entering: Any, start: Value) -> Value:
        """Remember each slot's row; on `start`, probe them all with their dual weights."""
        params, engine, basis = self.params, self.engine, self.basis
        m.submodules.slots = slots = memory.Memory(
            shape=self._slot, depth=params.exchange_columns + 2, init=[]
        )
        writer, reader = slots.write_port(), slots.read_port(domain="comb")
        filled = Signal(params.exchange_columns + 2)
        m.d.comb += [writer.en.eq(pivoter.moved), writer.addr.eq(pivoter.leaving), writer.data.eq(entering)]
        with m.If(pivoter.reset):
            m.d.sync += filled.eq(0)
        with m.Elif(pivoter.moved):
            m.d.sync += filled.bit_select(pivoter.leaving, 1).eq(entering.is_row)

        slot, fold, reading = pivoter.read_slot, Signal.like(engine.probe.fold), Signal()
        ending = reading & (slot == basis.columns + 1)
        m.d.sync += [reading.eq(start | reading & ~ending), slot.eq(Mux(reading, slot + 1, POINT_SLOT + 1))]
        with m.If(start):
            m.d.sync += fold.eq(Mux(self.again, fold + 1, 0))
        m.d.comb += reader.addr.eq(slot)

        lag = 1 + basis.SHARE_STAGE
        counts = register(m, filled.bit_select(slot, 1))
        row = delay(m, self._slot(Mux(counts, register(m, reader.data), 0)), lag)
        share = register(m, Mux(delay(m, counts, lag - 1), basis.share, 0))
        probe = register(m, Cat(1, row.lane, row.group, fold, negate_if(share, row.negative), delay(m, start, lag + 2)))
        with m.If(delay_flag(m, reading, lag + 2)):
            m.d.comb += engine.probe.eq(probe)

        adding = delay_flag(m, reading, lag + 3)
        mass, moment = delay(m, share, 2), multiply(m, share, row.height)
        with m.If(register(m, start)):
            m.d.sync += Cat(self.mass, self.moment).eq(0)
        with m.Elif(adding):
            m.d.sync += [self.mass.eq(self.mass + mass), self.moment.eq(self.moment + moment)]
        return delay_flag(m, ending, lag + Stages(params).column_sum - 2)
