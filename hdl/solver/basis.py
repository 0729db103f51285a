"""The exchange unit's basis inverse and point, a lane for each component."""

import operator
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, memory, wiring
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
from fpgafit.hdl.arith.ops import delay, delay_flag, fits, narrow, register, tree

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
        operations = [self.operation]
        for _ in range(self.LATENCY - 1):
            operations.append(register(m, operations[-1], "operation"))
        early, late = operations[0], operations[4]
        address = Mux(late.advances, POINT_SLOT, Mux(late.eliminates, late.slot, early.slot))
        address = register(m, address, "address")
        before = operations[6]
        written = register(m, Mux(before.advances, POINT_SLOT, before.slot), "written")
        writing = register(m, before.starts | before.advances | before.scales | before.eliminates)
        moving = register(m, before.advances | before.starts & (before.slot == POINT_SLOT))

        products, misfits = [], []
        lanes = self.params.exchange_columns
        for lane in range(lanes + 1):
            m.submodules[f"ram_{lane}"] = ram = memory.Memory(
                shape=signed(BASIS.width), depth=lanes + 2, init=[], attrs={"ram_style": "distributed"}
            )
            writer, reader = ram.write_port(), ram.read_port(domain="comb")
            m.d.comb += reader.addr.eq(address)
            held = register(m, reader.data, "held")
            product, result = self._lane(m, lane, held, operations)
            m.d.comb += [writer.en.eq(writing), writer.addr.eq(written), writer.data.eq(result)]
            misfits.append(register(m, ~fits(result, BASIS.width)))
            if lane == lanes:
                break
            products.append(product.shift_right(len(self.entering[0]) - 1))
            with m.If(moving):
                digit = result.shift_right(BASIS.fraction - POINT.fraction)
                m.d.sync += [
                    self.digits[lane].eq(digit[: POINT.width]),
                    self.strays[lane].eq(~fits(digit, POINT.width)),
                    self.signs[lane].eq(digit[-1]),
                ]

        # The last lane holds the level, and minus the dual weights. Its entering entry is always -1.
        with m.If(moving):
            m.d.sync += self.level.eq(to_share(result))
        height = Mux(operations[2].slot == POINT_SLOT, self.height, 0)
        last = register(m, height.shift_left(BASIS.fraction - SHARE.fraction) - held)
        total = tree(m, products, operator.add) + delay(m, last, self.weight_stage - 4)
        m.d.comb += [
            self.weight.eq(register(m, narrow(total, WEIGHT.width), "weight")),
            self.share.eq(register(m, to_share(~held), "share")),
        ]
        m.d.sync += self.overflow.eq(Cat(misfits).any() & delay_flag(m, writing, 1))
        return m

    def _lane(self, m: Module, lane: int, held: Value, operations: list[Any]) -> tuple[Value, Value]:
        """The lane's product at cycle 5, and its result at cycle 7."""
        direction = Signal(signed(BASIS.width), reset_less=True)
        operation = operations[1]
        factor = operation.factor.mantissa
        if lane < self.params.exchange_columns:
            factor = Mux(operation.reads, self.entering[lane], factor)
        operand = Mux(operations[2].eliminates, direction, held)
        product = multiply_wide(m, operand, register(m, factor, "factor"), OPERAND.width - 1)

        change = Signal.like(product.shift_right(min(FACTOR_FRACTIONS)), reset_less=True)
        start = self._start(m, lane, operations[4].slot)
        with m.Switch(operations[5].factor.point):
            for point, fraction in enumerate(FACTOR_FRACTIONS):
                with m.Case(point):
                    m.d.sync += change.eq(product.shift_right(fraction))
            with m.Default():
                m.d.sync += change.eq(start)

        subtracts = register(m, operations[5].advances | operations[5].eliminates)
        result = register(m, Mux(subtracts, held, 0) - change, "result")
        with m.If(operations[7].scales):
            m.d.sync += direction.eq(result)
        return product, result

    def _start(self, m: Module, lane: int, slot: Value) -> Value:
        """A cycle later: minus this lane's entry in the first basis."""
        share = BASIS.one >> START_SHARE_BITS
        if lane == self.params.exchange_columns:
            level = self.start_level.shift_left(BASIS.fraction - SHARE.fraction)
            return register(m, Mux(slot == POINT_SLOT, -level, share))
        spans = Mux(slot == lane + 1, -self.columns, 1)
        spans = register(m, Mux((slot != POINT_SLOT) & (lane < self.columns), spans, 0))
        return spans.shift_left(BASIS.fraction - START_SHARE_BITS + START_SPAN_BITS)
