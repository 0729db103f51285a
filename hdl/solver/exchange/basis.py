"""The exchange unit's basis inverse and point, a lane for each component."""

import operator
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import (
    BASIS,
    FACTOR_FRACTIONS,
    POINT,
    SHARE,
    START_SHARE_BITS,
    START_SPAN_BITS,
)
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.multiplier import multiply_halves
from fpgafit.hdl.arith.ops import (
    add_memory,
    delay,
    delay_flag,
    fits,
    gather,
    hold,
    narrow,
    register,
    replica,
)
from fpgafit.hdl.solver.exchange.layouts import POINT_SLOT, slot_shape

OPERAND = signed(18)
FACTOR = data.StructLayout({"mantissa": OPERAND, "point": range(len(FACTOR_FRACTIONS) + 1)})
START_POINT = len(FACTOR_FRACTIONS)
"""The factor's `point` in an operation that `starts` a slot."""
WEIGHT = signed(BASIS.width + 6)


def operation_layout(params: SolverParams) -> data.StructLayout:
    """What the lanes are to do with one slot. At most one of the flags is set."""
    return data.StructLayout(
        {
            "slot": slot_shape(params),
            "starts": 1,  # slot ← its row of the first basis
            "reads": 1,  # `weight` ← slot · entering, and `share` ← its dual weight
            "advances": 1,  # point ← point - factor·slot
            "scales": 1,  # slot, direction ← -factor·slot
            "eliminates": 1,  # slot ← slot - factor·direction
        }
    )


def to_share(word: Value) -> Value:
    """A word of the basis as a share, clamped to that format."""
    share = word[BASIS.fraction - SHARE.fraction : BASIS.fraction]
    return Mux(word[-1], 0, Mux(word[BASIS.fraction :].any(), SHARE.most, share))


class Basis(wiring.Component):
    """One operation a cycle, on every component of a slot at once.

    stage   0     2             4        5              6          7
          slot ─ RAM ─┬─ · entering ─▶ Σ lanes ─────────────────▶ `weight`
          direction ──┴─ · factor ──── align ─▶ RAM - this ─▶ RAM, `digits`

    `factor` and `entering` are taken at stage 2. The RAM has one read port, which `advances` and
    `eliminates` use at stage 3. An operation that follows them must leave that cycle free, and must
    not need a result that is in flight. `strays` and `level` are a cycle after `digits`.
    """

    FACTOR_STAGE, SHARE_STAGE, LATENCY, WEIGHT_STAGE = 2, 3, 6, 7

    operation: Any
    factor: Any
    columns: Signal
    start_level: Signal
    entering: Any
    weight: Signal
    share: Signal
    digits: Any
    strays: Signal
    signs: Signal
    level: Signal
    overflow: Signal

    def __init__(self, params: SolverParams) -> None:
        self.params = params
        lanes = params.exchange_width
        super().__init__(
            {
                "operation": In(operation_layout(params)),
                "factor": In(FACTOR),
                "columns": In(range(lanes + 1)),
                "start_level": In(SHARE.width),
                "entering": In(data.ArrayLayout(OPERAND, lanes)),
                "weight": Out(WEIGHT),
                "share": Out(SHARE.width),
                "digits": Out(data.ArrayLayout(signed(POINT.width), lanes)),
                "strays": Out(lanes),  # Components of the point that `digits` cannot hold.
                "signs": Out(lanes),
                "level": Out(SHARE.width),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes = self.params.exchange_width
        operations = [self.operation]
        for _ in range(self.LATENCY - 1):
            operations.append(register(m, operations[-1], "operation"))
        early, late, before = operations[0], operations[2], operations[5]
        reads_late = register(m, late.advances | late.eliminates)
        address = Mux(
            reads_late, register(m, Mux(late.advances, POINT_SLOT, late.slot)), early.slot
        )
        written = register(m, Mux(before.advances, POINT_SLOT, before.slot), "written")
        writing = register(m, before.starts | before.advances | before.scales | before.eliminates)
        ahead = operations[3]
        moves = register(m, ahead.advances | ahead.starts & (ahead.slot == POINT_SLOT))
        point = register(m, self.factor.point)

        products, misfits = [], []
        for lane in range(lanes + 1):
            ram = add_memory(
                m,
                f"ram_{lane}",
                shape=signed(BASIS.width),
                depth=lanes + 2,
                attrs={"ram_style": "block", "no_rw_check": 1},
            )
            writer, reader = ram.write_port(), ram.read_port()
            held = register(m, reader.data, "held")
            product, difference, result = self._lane(m, lane, held, operations, point)
            m.d.comb += [
                reader.addr.eq(address),
                writer.en.eq(writing),
                writer.addr.eq(written),
                writer.data.eq(result),
            ]
            products.append(product.shift_right(OPERAND.width - 1))
            misfits.append(register(m, ~fits(result, BASIS.width)))
            self._show_point(m, lane, replica(m, moves), difference, result)

        # The last lane holds the level, and minus the dual weights. Its entering entry is -1.
        sums = [*gather(m, products[:-1], operator.add), delay(m, -register(m, held), 2)]
        (total,) = gather(m, gather(m, sums, operator.add, 3), operator.add, 3)
        m.d.comb += [
            self.weight.eq(narrow(total, WEIGHT.width)),
            self.share.eq(register(m, to_share(~held), "share")),
        ]
        groups = [
            register(m, Cat(misfits[first : first + 4]).any()) for first in range(0, lanes + 1, 4)
        ]
        m.d.sync += self.overflow.eq(Cat(groups).any() & delay_flag(m, writing, 2))
        return m

    def _lane(
        self, m: Module, lane: int, held: Value, operations: list[Any], point: Value
    ) -> tuple[Value, Value, Value]:
        """The lane's product at stage 4, and its result both at stage 5 and in a register."""
        direction = Signal(signed(BASIS.width), reset_less=True)
        factor = self.factor.mantissa
        if lane < self.params.exchange_width:
            factor = Mux(replica(m, operations[1].reads), self.entering[lane], factor)
        operand = Mux(replica(m, operations[1].eliminates), direction, held)
        product = multiply_halves(m, operand, factor, OPERAND.width - 1)

        change = Signal.like(product.shift_right(min(FACTOR_FRACTIONS)), reset_less=True)
        start = self._start(m, lane, operations[2].slot)
        with m.Switch(replica(m, point)):
            for number, fraction in enumerate(FACTOR_FRACTIONS):
                with m.Case(number):
                    m.d.sync += change.eq(product.shift_right(fraction))
            with m.Default():
                m.d.sync += change.eq(start)

        subtracts = replica(m, register(m, operations[3].advances | operations[3].eliminates))
        difference = Mux(subtracts, held, 0) - change
        result = register(m, difference, "result")
        with m.If(replica(m, operations[5].scales)):
            m.d.sync += direction.eq(result)
        return product, difference, result

    def _start(self, m: Module, lane: int, slot: Value) -> Value:
        """Two cycles later: minus this lane's entry in the first basis."""
        if lane == self.params.exchange_width:
            level = register(m, -self.start_level).shift_left(BASIS.fraction - SHARE.fraction)
            share = BASIS.one >> START_SHARE_BITS
            return register(m, Mux(register(m, slot == POINT_SLOT), level, share))
        used = register(m, (slot != POINT_SLOT) & register(m, lane < self.columns))
        spans = Mux(register(m, slot == lane + 1), register(m, -self.columns), 1)
        spans = register(m, Mux(used, spans, 0), "spans")
        return spans.shift_left(BASIS.fraction - START_SHARE_BITS + START_SPAN_BITS)

    def _show_point(
        self, m: Module, lane: int, moving: Value, difference: Value, result: Value
    ) -> None:
        """Keep a lane's result when it is the point's. Pricing waits for the digit alone."""
        moved, places = register(m, moving), BASIS.fraction - POINT.fraction
        if lane == self.params.exchange_width:
            hold(m, self.level, to_share(result), moved)
        else:
            hold(m, self.digits[lane], difference[places:][: POINT.width], moving)
            stray = ~fits(result.shift_right(places), POINT.width)
            hold(m, Cat(self.strays[lane], self.signs[lane]), Cat(stray, result[-1]), moved)
