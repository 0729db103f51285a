"""The exchange unit's ratio test: which slot leaves the basis, and how far the point moves."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import (
    BASIS,
    FACTOR_FRACTIONS,
    LEAST_PIVOT_BITS,
    RECIPROCAL_TABLE,
    SHARE,
    VIOLATION,
)
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.lookup import Lookup
from fpgafit.hdl.arith.multiplier import multiply_both_wide, multiply_wide
from fpgafit.hdl.arith.normalise import Normaliser
from fpgafit.hdl.arith.ops import delay, delay_flag, fits, hold, narrow, register
from fpgafit.hdl.solver.basis import FACTOR, OPERAND, WEIGHT

FACTOR_BITS = OPERAND.width + BASIS.fraction - min(FACTOR_FRACTIONS)
"""The widest word of the basis format that can be made a factor."""


def to_factor(word: Value) -> Any:
    """A basis word that fits `FACTOR_BITS`, with the finest binary point that it can take."""
    factor: Value | None = None
    for point, fraction in reversed(list(enumerate(FACTOR_FRACTIONS))):
        mantissa = narrow(word, FACTOR_BITS).shift_right(BASIS.fraction - fraction)
        packed = FACTOR.const({"point": point}).as_value() | mantissa[: OPERAND.width]
        factor = packed if factor is None else Mux(fits(mantissa, OPERAND.width), packed, factor)
    return FACTOR(factor)


class RatioTest(wiring.Component):
    """Takes a slot a cycle, and keeps the one with the least share/weight.

    weight ─▶ normalise ─▶ 1/x table ─▶ shift ─┬─ · share ─────▶ least?
                                               └─ · violation ─▶ `advance`

    Slots whose weight is too small to pivot on are passed over. The results stand `LATENCY` cycles
    after the last slot; `clear` starts afresh.
    """

    LATENCY = 12

    clear: Signal
    valid: Signal
    slot: Signal
    weight: Signal
    share: Signal
    violation: Signal
    found: Signal
    leaving: Signal
    reciprocal: Signal
    advance: Signal

    def __init__(self, params: SolverParams) -> None:
        slot = range(params.exchange_columns + 2)
        reciprocal_bits = BASIS.fraction + LEAST_PIVOT_BITS + 1
        super().__init__(
            {
                "clear": In(1),
                "valid": In(1),
                "slot": In(slot),
                "weight": In(WEIGHT),
                "share": In(SHARE.width),
                "violation": In(VIOLATION.width),
                "found": Out(1),
                "leaving": Out(slot),
                "reciprocal": Out(reciprocal_bits),
                "advance": Out(reciprocal_bits + VIOLATION.width - VIOLATION.fraction),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        least_bit = BASIS.fraction - LEAST_PIVOT_BITS
        eligible = self.valid & ~self.weight[-1] & self.weight[least_bit:].any()
        reciprocal = self._reciprocal(m, least_bit)
        # The extra LSB breaks ties between empty slots in favour of the larger pivot.
        ratio = multiply_wide(m, reciprocal, delay(m, self.share, 7) | 1, OPERAND.width - 1)
        advance = multiply_both_wide(m, reciprocal, self.violation, OPERAND.width - 1)

        least, better = Signal.like(ratio, reset_less=True), Signal()
        m.d.sync += better.eq(0)
        with m.If(delay_flag(m, eligible, 10) & (Cat(ratio, 0) < Cat(least, ~self.found))):
            m.d.sync += [least.eq(ratio), better.eq(1), self.found.eq(1)]
        with m.If(self.clear):
            m.d.sync += self.found.eq(0)
        offered = Cat(
            delay(m, self.slot, 11), delay(m, reciprocal, 4), advance[VIOLATION.fraction :]
        )
        hold(m, Cat(self.leaving, self.reciprocal, self.advance), offered, better)
        return m

    def _reciprocal(self, m: Module, least_bit: int) -> Value:
        """1/weight in the basis format, seven cycles later."""
        table = RECIPROCAL_TABLE
        shifts = range(FACTOR_BITS - 1 - least_bit)
        m.submodules.normaliser = normaliser = Normaliser(
            FACTOR_BITS, table.argument_bits + 2, shift_bits=shifts[-1].bit_length()
        )
        m.submodules.table = lookup = Lookup(table)
        m.d.comb += [
            normaliser.word.eq(self.weight[:FACTOR_BITS]),
            lookup.argument.eq(normaliser.mantissa[:-2]),
        ]
        assert normaliser.latency + Lookup.LATENCY == 6
        shifted = lookup.value << delay(m, normaliser.shift, Lookup.LATENCY)
        places = table.fraction + FACTOR_BITS - 2 - 2 * BASIS.fraction
        return register(m, shifted.shift_right(places)[: len(self.reciprocal)], "reciprocal")
