"""Turns a sweep into one slot a cycle."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.trainer.formats import ACTIVATION, WEIGHT
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.arith.ops import delay, delay_flag, narrow, register
from fpgafit.hdl.trainer import lane
from fpgafit.hdl.trainer.lane import WORD, Store, slot_layout
from fpgafit.hdl.trainer.lanes import sigmoid_latency
from fpgafit.hdl.trainer.layout import Layout
from fpgafit.hdl.trainer.sweeps import SWEEP, Layer, Partner

SETUP_CYCLES = 4


class Walker(wiring.Component):
    """While `ready`, a pulse on `set_row`, `set_mask` or `start` takes `order` as the address of
    the samples to work on, the lanes to use, or a sweep to do.

    A sweep takes `SETUP_CYCLES`, a cycle for each slot and each store, and the wait for its last
    store. `weight` must follow `weight_address` by three cycles. Forward sweeps must come in the
    order of the layers, for each finds its weights where the last one stopped.
    """

    order: Signal
    set_row: Signal
    set_mask: Signal
    start: Signal
    ready: Signal
    emitting: Signal
    weight_address: Signal
    weight: Signal
    slot: Any

    def __init__(self, params: TrainerParams, layout: Layout) -> None:
        self.params, self.layout = params, layout
        self._sweep: Any = Signal(SWEEP, reset_less=True, name="sweep")
        self._row = Signal(range(params.lane_words), reset_less=True, name="row")
        # The loop: `begin` is the cycle before the first slot, and `go` marks each slot.
        self._begin, self._go, self._head, self._last = (
            Signal(name=name) for name in ("begin", "go", "head", "last")
        )
        super().__init__(
            {
                "order": In(SWEEP.size),
                "set_row": In(1),
                "set_mask": In(1),
                "start": In(1),
                "ready": Out(1, init=1),
                "emitting": Out(1),
                "weight_address": Out(range(params.max_weights)),
                "weight": In(WORD),
                "slot": Out(slot_layout(params)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sweep = self._sweep
        with m.If(self.set_row):
            m.d.sync += self._row.eq(self.order[: len(self._row)])
        with m.If(self.start):
            m.d.sync += sweep.eq(self.order)

        partner = self._partner(m)
        units, first_unit = self._describe(m, sweep.layer)
        partner_size, first_partner = self._describe(m, partner)
        crosses = (sweep.partner == Partner.BELOW) | (sweep.partner == Partner.ABOVE)
        crosses = register(m, crosses, "crosses")
        due, storing = self._stores(m)
        self._loop(m, units, register(m, Mux(crosses, partner_size, 1), "terms"), due, storing)

        body = self._body(m, partner, first_partner, crosses)
        unit = self._count(m, first_unit, self._go & self._head, "unit")
        stored = self._count(m, first_unit, due, "stored")
        own = Mux(due, Cat(~sweep.bias, stored), Cat(sweep.head_delta, unit))
        self._walk_weights(m, units)
        self._issue(m, Mux(due | self._head, own, body), due)
        return m

    def _partner(self, m: Module) -> Any:
        """The layer that the body walks over."""
        sweep, deep = self._sweep, self.layout.deep
        partner: Any = Signal(Layer, reset_less=True)
        below = Array([Layer.INPUTS, Layer.INPUTS, Layer.HIDDEN1, Mux(deep, 2, 1)])
        above = Mux(deep & (sweep.layer == Layer.HIDDEN1), Layer.HIDDEN2, Layer.OUTPUTS)
        choices = Array([below[sweep.layer.as_value()], above, sweep.layer.as_value(), 0])
        m.d.sync += partner.as_value().eq(choices[sweep.partner.as_value()])
        return partner

    def _describe(self, m: Module, layer: Any) -> tuple[Value, Value]:
        """A layer's size and the number of its first unit."""
        layout = self.layout
        sizes = Array([layout.inputs, layout.hidden1, layout.hidden2, layout.outputs])
        firsts = Array([0, 0, layout.hidden1, layout.hidden])
        size, first = (Value.cast(table[layer.as_value()]) for table in (sizes, firsts))
        return register(m, size, "size"), register(m, first, "first")

    def _count(self, m: Module, first: Value, advance: Value, name: str) -> Signal:
        """A unit's number, from `first` on."""
        number = Signal(len(self.layout.query_row) - 1, reset_less=True, name=name)
        with m.If(self._begin):
            m.d.sync += number.eq(first)
        with m.Elif(advance):
            m.d.sync += number.eq(number + 1)
        return number

    def _loop(self, m: Module, units: Value, terms: Value, due: Value, storing: Value) -> None:
        head, last, go = self._head, self._last, self._go
        running, preparing = Signal(), Signal(SETUP_CYCLES - 1)
        m.d.sync += Cat(preparing, self._begin).eq(Cat(self.start, preparing))
        with m.If(self.start):
            m.d.sync += self.ready.eq(0)
        with m.Elif(~(preparing.any() | self._begin | running | storing)):
            m.d.sync += self.ready.eq(1)

        # Sums for the sigmoid must be a whole chain apart, or two lanes would drain at once.
        drains = register(m, self._sweep.store == Store.SIGMOID, "drains")
        cooling, cooled = Signal(range(self.params.lanes)), Signal(init=1)
        with m.If(go & last & drains):
            m.d.sync += [cooling.eq(self.params.lanes - 1), cooled.eq(0)]
        with m.Elif(~cooled):
            m.d.sync += [cooling.eq(cooling - 1), cooled.eq(cooling == 1)]
        m.d.comb += go.eq(running & ~due & (cooled | ~last | ~drains))

        units_left = Signal.like(units, reset_less=True, name="units_left")
        terms_left = Signal.like(terms, reset_less=True, name="terms_left")
        with m.If(self._begin):
            m.d.sync += [running.eq(units.any()), units_left.eq(units), head.eq(1), last.eq(0)]
        with m.Elif(go & head):
            m.d.sync += [terms_left.eq(terms), head.eq(0), last.eq(terms == 1)]
        with m.Elif(go):
            m.d.sync += [terms_left.eq(terms_left - 1), head.eq(last), last.eq(terms_left == 2)]
            with m.If(last):
                m.d.sync += [units_left.eq(units_left - 1), running.eq(units_left != 1)]

    def _stores(self, m: Module) -> tuple[Value, Value]:
        """When a finished sum takes a cycle to be stored; and whether any is on its way."""
        longest = lane.RESULT_STAGE + sigmoid_latency(self.params)
        coming = Signal(longest)
        finishing = self._go & self._last
        entries = [
            (finishing & (self._sweep.store == store)) << longest - latency
            for store, latency in ((Store.SIGMOID, longest), (Store.RESULT, lane.RESULT_STAGE))
        ]
        m.d.sync += coming.eq(Cat(Const(0, 1), coming[:-1]) | entries[0] | entries[1])
        return coming[-1], coming.any()

    def _body(self, m: Module, partner: Any, first_partner: Value, crosses: Value) -> Value:
        """The address of the partner's next word."""
        sweep, layout = self._sweep, self.layout
        in_row, target = partner == Layer.INPUTS, sweep.partner == Partner.TARGET
        row = register(m, narrow(self._row + Mux(target, layout.inputs, 0), len(self._row)), "row")
        start = register(m, Mux(in_row, row, Cat(sweep.body_delta, first_partner)), "start")
        stride = register(m, Mux(in_row, ~(target & layout.labelled), 2), "stride")
        body = Signal.like(self._row, name="body")
        with m.If(self._begin | self._go & self._last & crosses):
            m.d.sync += body.eq(start)
        with m.Elif(self._go & ~self._head):
            m.d.sync += body.eq(body + stride)
        return body

    def _walk_weights(self, m: Module, units: Value) -> None:
        """Along the rows of a layer's weights, or down the columns of the next layer's."""
        sweep, address = self._sweep, self.weight_address
        second, third, column = (Signal.like(address, reset_less=True) for _ in range(3))
        transposed = register(m, sweep.partner == Partner.ABOVE, "transposed")
        stride = register(m, Mux(transposed, units, 0) + 1, "stride")
        with m.If(self._begin):
            m.d.sync += column.eq(Mux(sweep.layer == Layer.HIDDEN1, second, third))
            with m.If(sweep.bias), m.Switch(sweep.layer):
                with m.Case(Layer.HIDDEN1):
                    m.d.sync += address.eq(0)
                with m.Case(Layer.HIDDEN2):
                    m.d.sync += second.eq(address + 1)  # Past the first bias.
                with m.Case(Layer.OUTPUTS):
                    m.d.sync += third.eq(address + 1)
        with m.Elif(self._go & self._head & transposed):
            m.d.sync += [address.eq(column), column.eq(column + 1)]
        with m.Elif(self._go):
            m.d.sync += address.eq(address + stride)

    def _issue(self, m: Module, address: Value, due: Value) -> None:
        """Send each field of the slot at its own stage."""
        sweep, slot = self._sweep, self.slot
        drain = self._go & self._last & (sweep.store == Store.SIGMOID)
        head, body = (
            delay_flag(m, self._go & part, lane.OPERAND_STAGE) for part in (self._head, ~self._head)
        )
        m.d.comb += [
            slot.store.as_value().eq(register(m, Mux(due, sweep.store.as_value(), 0), "store")),
            slot.address.eq(delay(m, address, 1 + lane.ADDRESS_STAGE, "address")),
            slot.first.eq(delay(m, head, 1 + lane.SUM_STAGE - lane.OPERAND_STAGE, "first")),
            slot.coarse.eq(sweep.coarse),
            slot.drain.eq(delay_flag(m, drain, 1 + lane.RESULT_STAGE, "drain")),
            self.emitting.eq(~self.ready & (sweep.emit_head | sweep.emit_body)),
        ]

        # A sweep's last operands leave after it has ended, but before the next order can come.
        target = sweep.partner == Partner.TARGET
        match = body & target & self.layout.labelled
        constant = Mux(sweep.quarter, WEIGHT.one, ACTIVATION.one)
        negative = Mux(sweep.quarter, -WEIGHT.one, -ACTIVATION.one)
        value = Mux(sweep.weights, self.weight, Mux(body & target, negative, constant))
        m.d.sync += [
            slot.read.eq(head & sweep.head_read | body & ~match),
            slot.flip.eq(body & sweep.flip),
            slot.one.eq(head & sweep.bias),
            slot.match.eq(match),
            slot.use_held.eq(body & sweep.body_held),
            slot.hold.eq(head & sweep.head_delta),
            slot.emit.eq(head & sweep.emit_head | body & sweep.emit_body),
            slot.mask.eq(self.set_mask),
            slot.value.eq(Mux(self.set_mask, self.order, value)),
        ]
        with m.If(self._begin):
            m.d.sync += slot.index.eq(self.layout.lone_output)  # A lone output is class 1.
        with m.Elif(slot.match):
            m.d.sync += slot.index.eq(slot.index + 1)
