"""The exchange unit: the dual simplex method for the minimax fit, priced by the sweep engine."""

from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from fpgafit.golden.solver.formats import FENCE_BITS, PIVOTS_PER_COLUMN, SHARE, SHORTLIST_BITS
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.golden.solver.registers import SWEEP_BITS
from fpgafit.hdl.arith.multiplier import multiply
from fpgafit.hdl.arith.ops import (
    accumulate,
    add_memory,
    delay,
    delay_flag,
    hold,
    negate_if,
    register,
    replica,
)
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

_PULSES = ("fetch", "wanted", "fence", "certify", "certified")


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
        entering: Any = Signal(self._slot, reset_less=True)
        m.d.comb += [
            basis.columns.eq(register(m, self.columns)),
            basis.start_level.eq(self.search.level),
            basis.height.eq(entering.height),
        ]
        pulses = SimpleNamespace(**{name: Signal(name=name) for name in _PULSES})
        self._control(m, pivoter, entering, pulses)
        fetch = self._enter(m, pivoter, entering, pulses)
        m.d.comb += engine.probe.eq(
            register(m, fetch | self._certify(m, pivoter, entering, pulses))
        )
        return m

    def _control(self, m: Module, pivoter: Pivoter, entering: Any, pulses: Any) -> None:
        engine, basis, request, best = self.engine, self.basis, self.request, self.engine.best
        most = register(m, (basis.columns + 1) << exact_log2(PIVOTS_PER_COLUMN))
        spent = register(m, (self.sweeps == self.search.budget) | (self.sweeps == most))
        allowance = multiply(m, basis.level, self.search.tolerance)[SHARE.fraction :]
        bar = register(m, basis.level + allowance)
        above = register(m, best.size[RESIDUAL.fraction - SHARE.fraction :] > bar)
        strayed = register(m, register(m, basis.strays).any())
        # Pricing starts so that its first tile meets the point's new digits.
        repriced = delay_flag(m, pivoter.moved, basis.LATENCY - Stages(self.params).issue - 1)
        halve = register(m, pivoter.far & engine.long_list)
        next_cut = register(m, basis.level - basis.level[SHORTLIST_BITS:])

        def price(source: Source, listed: bool, halved: Value | bool = False) -> None:
            m.d.sync += [
                self.price.eq(1),
                request.command.source.eq(source),
                request.listed.eq(listed),
                request.halved.eq(halved),
                request.odd.eq(request.odd ^ halved),
            ]
            m.next = "pricing"

        m.d.sync += [self.price.eq(0), request.prices.eq(1)]
        with m.FSM():
            with m.State("idle"):
                m.d.comb += [pivoter.reset.eq(self.start), pulses.certify.eq(self.again)]
                m.d.sync += self.busy.eq(self.start | self.again)
                with m.If(self.start):
                    price(Source.RESIDUAL, listed=False)
                    m.d.sync += Cat(self.found, self.sweeps, request.odd).eq(0)
                    m.d.sync += engine.cut.eq(self.search.threshold)
                with m.If(self.again):
                    m.next = "certifying"
            with m.State("pricing"), m.If(~self.price & ~engine.busy & pivoter.idle):
                # The worst row is fetched at once, in case it is wanted.
                m.d.comb += pulses.fetch.eq(1)
                m.next = "judging"
            with m.State("judging"):
                height = Mux(best.negative, ~best.start, best.start)
                m.d.sync += entering.eq(Cat(best.lane, best.group, best.negative, height, 1))
                with m.If(pivoter.failed | spent):
                    m.next = "ending"
                with m.Else():
                    m.d.sync += self.sweeps.eq(self.sweeps + 1)
                    m.d.comb += pulses.wanted.eq(above & ~strayed)
                    m.next = "satisfied"
                    with m.If(above):
                        m.next = "pivoting"
                    with m.If(strayed):
                        m.next = "fencing"
            with m.State("fencing"):
                m.d.comb += pulses.fence.eq(1)
                m.d.sync += Cat(entering.height, entering.is_row).eq(0)
                m.next = "pivoting"
            with m.State("pivoting"):
                with m.If(repriced):
                    price(Source.STEP, listed=True, halved=halve)
                with m.Elif(pivoter.futile & entering.is_row):
                    m.next = "satisfied"
                with m.Elif(pivoter.futile):
                    m.next = "ending"
            with m.State("satisfied"):
                with m.If(request.halved):
                    price(Source.STEP, listed=True)
                with m.Elif(request.listed):
                    m.d.sync += engine.cut.eq(next_cut)
                    price(Source.STEP, listed=False)
                with m.Else():
                    m.d.comb += pulses.certify.eq(1)
                    m.d.sync += self.found.eq(1)
                    m.next = "certifying"
            with m.State("certifying"), m.If(pulses.certified):
                m.next = "ending"
            with m.State("ending"):
                m.d.sync += self.busy.eq(0)
                m.next = "idle"

    def _probe(self, m: Module, active: Value, row: Any, **fields: Value) -> Value:
        """A probe of `row`, or all zeros."""
        probe = Signal.like(self.engine.probe)
        with m.If(active):
            m.d.comb += [
                probe.valid.eq(1),
                probe.lanes.eq(1 << row.lane),
                probe.group.eq(row.group),
            ]
            m.d.comb += [probe[name].eq(value) for name, value in fields.items()]
        return probe.as_value()

    def _enter(self, m: Module, pivoter: Pivoter, row: Any, pulses: Any) -> Value:
        """Fill `basis.entering`, from the matrix or with a fence, and start the pivot."""
        params, engine, basis = self.params, self.engine, self.basis
        fold, continuing = Signal.like(engine.probe.fold), Signal()
        active, last = pulses.fetch | continuing, fold == engine.shape.last_fold
        m.d.sync += [continuing.eq(active & ~last), fold.eq(Mux(active & ~last, fold + 1, 0))]
        wanted = Signal()
        with m.If(register(m, pulses.fetch)):
            m.d.sync += wanted.eq(pulses.wanted)

        # The probe is registered, so its row leaves the column sums a cycle after `lag`.
        lag = Stages(params).column_sum
        arrives, arriving = delay_flag(m, active, lag) & wanted, delay(m, fold, lag)
        strays = register(m, basis.strays)
        first_stray, fence = register(m, strays & -strays), params.operand.one >> FENCE_BITS
        for column, entry in enumerate(basis.entering):
            entry_fold, lane = divmod(column, params.column_lanes)
            fetching = arrives & (arriving == entry_fold)
            fenced = Mux(first_stray[column], Mux(basis.signs[column], -fence, fence), 0)
            word = Mux(replica(m, pulses.fence), fenced, engine.column_sums[lane][: len(entry)])
            hold(m, entry, word, replica(m, fetching | pulses.fence))
        fetched = delay_flag(m, active & last, lag + 2 - pivoter.ENTER_CYCLES) & wanted
        m.d.comb += pivoter.enter.eq(fetched | pulses.fence)
        return self._probe(
            m, active, engine.best, fold=fold, weight=Mux(engine.best.negative, -1, 1)
        )

    def _certify(self, m: Module, pivoter: Pivoter, entering: Any, pulses: Any) -> Value:
        """Remember each slot's row, and on demand probe them all with their dual weights."""
        params, engine, basis = self.params, self.engine, self.basis
        slots = add_memory(m, "slots", shape=self._slot, depth=params.exchange_columns + 2)
        writer, reader = slots.write_port(), slots.read_port(domain="comb")
        filled = Signal(params.exchange_columns + 2, reset_less=True)
        m.d.comb += [
            writer.en.eq(register(m, pivoter.moved)),
            writer.addr.eq(register(m, pivoter.leaving)),
            writer.data.eq(entering),
        ]
        with m.If(register(m, pivoter.reset)):
            m.d.sync += filled.eq(0)
        with m.Elif(writer.en):
            m.d.sync += filled.bit_select(writer.addr, 1).eq(entering.is_row)

        start, slot = pulses.certify, pivoter.read_slot
        fold, reading = Signal.like(engine.probe.fold), Signal()
        ending = reading & (slot == register(m, basis.columns + 1))
        m.d.sync += [
            reading.eq(start | reading & ~ending),
            slot.eq(Mux(reading, slot + 1, POINT_SLOT + 1)),
        ]
        with m.If(start):
            m.d.sync += fold.eq(Mux(self.again, fold + 1, 0))
        m.d.comb += reader.addr.eq(slot)

        # From here on, cycles are counted from the one in which a slot is named.
        shown = 1 + basis.SHARE_STAGE
        counts = register(m, filled.bit_select(slot, 1))
        row = delay(m, self._slot(Mux(counts, register(m, reader.data), 0)), shown)
        share = register(m, Mux(delay(m, counts, shown - 1), basis.share, 0))
        mass, moment = delay(m, share, 2), multiply(m, share, row.height)
        clearing, adding = delay(m, start, 2), delay_flag(m, reading, shown + 3)
        for port, addend in ((self.mass, mass), (self.moment, moment)):
            accumulate(m, port, addend, adding, clearing)
        # The step unit takes some cycles more to read the last sum.
        m.d.comb += pulses.certified.eq(
            delay_flag(m, ending, shown + Stages(params).column_sum - 2)
        )
        weight, opens = negate_if(share, row.negative), delay(m, start, shown + 2)
        probing = delay_flag(m, reading, shown + 1)
        return self._probe(m, probing, row, fold=fold, weight=weight, sums=probing, opens=opens)
