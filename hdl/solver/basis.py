"""The exchange unit's basis inverse and point, a lane for each component."""

import operator
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from fpgafit.golden.solver.formats import (
    BASIS,
    FACTOR_FRACTIONS,
    POINT,
    SHARE,
    START_SHARE_BITS,
    START_SPAN_BITS,
)
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.multiplier import multiply_wide
from fpgafit.hdl.arith.ops import (
    add_memory,
    delay,
    delay_flag,
    fits,
    hold,
    narrow,
    register,
    replica,
    tree,
)

OPERAND = signed(18)
FACTOR = data.StructLayout({"mantissa": OPERAND, "point": range(len(FACTOR_FRACTIONS) + 1)})
START_POINT = len(FACTOR_FRACTIONS)
"""The factor's `point` in an operation that `starts` a slot."""
WEIGHT = signed(BASIS.width + 6)
POINT_SLOT = 0
"""The RAM holds the point first, and then a row of the inverse for each slot of the basis."""


def operation_layout(params: SolverParams) -> data.StructLayout:
    """What the lanes are to do with one slot. At most one of the flags is set."""
    return data.StructLayout(
        {
            "slot": range(params.exchange_columns + 2),
            "factor": FACTOR,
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

    cycle   1     2             5           6              7
          slot ─ RAM ─┬─ · entering ─▶ Σ lanes ─────────────────▶ `weight`, at `weight_stage`
          direction ──┴─ · factor ──── align ─▶ RAM - this ─▶ RAM, `digits`, direction

    The RAM has one read port, which `advances` and `eliminates` use four cycles late. An operation
    that follows them must leave that cycle free, and must not need a result that is in flight.
    """

    SHARE_STAGE, LATENCY = 3, 8

    operation: Any
    columns: Signal
    start_level: Signal
    entering: Any
    height: Signal
    weight: Signal
    share: Signal
    digits: Any
    strays: Signal
    signs: Signal
    level: Signal
    overflow: Signal

    def __init__(self, params: SolverParams) -> None:
        self.params = params
        lanes = params.exchange_columns
        self.weight_stage = 5 + ceil_log2(lanes) + 1
        super().__init__(
            {
                "operation": In(operation_layout(params)),
                "columns": In(range(lanes + 1)),
                "start_level": In(SHARE.width),
                "entering": In(data.ArrayLayout(OPERAND, lanes)),
                "height": In(signed(SHARE.width + 1)),  # Added to the point's weight.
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
        lanes = self.params.exchange_columns
        operations = [self.operation]
        for _ in range(self.LATENCY - 2):
            operations.append(register(m, operations[-1], "operation"))
        early, late, before = operations[0], operations[3], operations[6]
        reads_late = register(m, late.advances | late.eliminates)
        address = Mux(
            reads_late, register(m, Mux(late.advances, POINT_SLOT, late.slot)), early.slot
        )
        written = register(m, Mux(before.advances, POINT_SLOT, before.slot), "written")
        writing = register(m, before.starts | before.advances | before.scales | before.eliminates)
        ahead = operations[5]
        moves = register(m, ahead.advances | ahead.starts & (ahead.slot == POINT_SLOT))

        products, misfits, point = [], [], []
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
            product, result = self._lane(m, lane, held, operations)
            m.d.comb += [
                reader.addr.eq(address),
                writer.en.eq(writing),
                writer.addr.eq(written),
                writer.data.eq(result),
            ]
            products.append(product.shift_right(OPERAND.width - 1))
            misfits.append(register(m, ~fits(result, BASIS.width)))
            point.append((replica(m, moves), result))

        # The last lane holds the level, and minus the dual weights. Its entering entry is -1.
        self._show_point(m, point)
        height = register(m, Mux(operations[1].slot == POINT_SLOT, self.height, 0))
        last = register(m, height.shift_left(BASIS.fraction - SHARE.fraction) - held)
        total = tree(m, products[:-1], operator.add) + delay(m, last, self.weight_stage - 4)
        m.d.comb += [
            self.weight.eq(register(m, narrow(total, WEIGHT.width), "weight")),
            self.share.eq(register(m, to_share(~held), "share")),
        ]
        groups = [
            register(m, Cat(misfits[first : first + 4]).any()) for first in range(0, lanes + 1, 4)
        ]
        m.d.sync += self.overflow.eq(Cat(groups).any() & delay_flag(m, writing, 2))
        return m

    def _lane(
        self, m: Module, lane: int, held: Value, operations: list[Any]
    ) -> tuple[Value, Value]:
        """The lane's product at cycle 5, and its result at cycle 7."""
        direction = Signal(signed(BASIS.width), reset_less=True)
        factor = operations[1].factor.mantissa
        if lane < self.params.exchange_columns:
            factor = Mux(replica(m, operations[0].reads), self.entering[lane], factor)
        operand = Mux(replica(m, operations[1].eliminates), direction, held)
        product = multiply_wide(m, operand, register(m, factor, "factor"), OPERAND.width - 1)

        change = Signal.like(product.shift_right(min(FACTOR_FRACTIONS)), reset_less=True)
        start = self._start(m, lane, operations[3].slot)
        with m.Switch(replica(m, operations[4].factor.point)):
            for point, fraction in enumerate(FACTOR_FRACTIONS):
                with m.Case(point):
                    m.d.sync += change.eq(product.shift_right(fraction))
            with m.Default():
                m.d.sync += change.eq(start)

        subtracts = replica(m, register(m, operations[4].advances | operations[4].eliminates))
        result = register(m, Mux(subtracts, held, 0) - change, "result")
        with m.If(replica(m, operations[6].scales)):
            m.d.sync += direction.eq(result)
        return product, result

    def _start(self, m: Module, lane: int, slot: Value) -> Value:
        """Two cycles later: minus this lane's entry in the first basis."""
        if lane == self.params.exchange_columns:
            level = register(m, -self.start_level).shift_left(BASIS.fraction - SHARE.fraction)
            share = BASIS.one >> START_SHARE_BITS
            return register(m, Mux(register(m, slot == POINT_SLOT), level, share))
        used = register(m, (slot != POINT_SLOT) & register(m, lane < self.columns))
        spans = Mux(register(m, slot == lane + 1), register(m, -self.columns), 1)
        spans = register(m, Mux(used, spans, 0), "spans")
        return spans.shift_left(BASIS.fraction - START_SHARE_BITS + START_SPAN_BITS)

    def _show_point(self, m: Module, point: list[tuple[Value, Value]]) -> None:
        """Keep each lane's result when it is the point's."""
        for lane, (moving, result) in enumerate(point):
            if lane == self.params.exchange_columns:
                port, value = self.level, to_share(result)
            else:
                digit = result.shift_right(BASIS.fraction - POINT.fraction)
                port = Cat(self.digits[lane], self.strays[lane], self.signs[lane])
                value = Cat(digit[: POINT.width], ~fits(digit, POINT.width), digit[-1])
            hold(m, port, value, moving)
