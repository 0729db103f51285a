"""Turns a row's residual into its weight: the exp table and what surrounds it."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import (
    DISTANCE,
    EXPONENT_BITS,
    MAX_GAIN_BITS,
    SHIFT_BITS,
    Weighting,
)
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.hdl.arith.lookup import Lookup
from fpgafit.hdl.arith.multiplier import multiply
from fpgafit.hdl.arith.ops import delay, narrow, negate_if, register
from fpgafit.hdl.solver.layouts import MAGNITUDE_BITS
from fpgafit.hdl.solver.stages import Stages

WEIGHER_SETTINGS = data.StructLayout(
    {"exponential": 1, "curved": 1, "wraps": 1, "sharpness": SHIFT_BITS, "peak": MAGNITUDE_BITS}
)


def decode(weighting: Value) -> Value:
    """The flags at the head of `WEIGHER_SETTINGS`."""
    return Cat(
        weighting.matches(*(int(member) for member in Weighting if getattr(member, flag)))
        for flag in ("exponential", "curved", "wraps")
    )


class Weigher(wiring.Component):
    """One weight a cycle, in any `Weighting`.

    |r| ─ peak - |r| ─ · sharpness ─┬─ · (peak + |r|) ─┬─ 2**-u ─┬─ · u or |r| ─┬─ ± ─ `y`
                                 distance           exponent  `weight`      `product`

    A weighting that does not need a stage passes through it. All outputs are zero for a row that
    is not `valid`.
    """

    settings: Any
    valid: Signal
    size: Signal
    negative: Signal
    weight: Signal
    product: Signal
    y: Signal

    def __init__(self, params: SolverParams) -> None:
        self.params, self.stages = params, Stages(params)
        bits = params.operand.fraction
        super().__init__(
            {
                "settings": In(WEIGHER_SETTINGS),
                "valid": In(1),
                "size": In(MAGNITUDE_BITS),
                "negative": In(1),
                "weight": Out(bits),
                "product": Out(2 * bits),
                "y": Out(signed(bits + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, stages, bits = self.settings, self.stages, self.params.operand.fraction
        fine = self._curved(m, self._distance(m))

        m.submodules.exp = exp = Lookup(self.params.exp_table, stages.exp_cycles)
        m.d.comb += exp.argument.eq(fine[:-EXPONENT_BITS])
        network = settings.exponential & settings.curved
        half_size = delay(
            m, self.size[RESIDUAL.fraction + 1 - bits :][:bits], stages.exponent, "half_size"
        )
        u = delay(m, Mux(network, half_size, fine[-bits:]), stages.exp_cycles, "u")
        whole = delay(m, fine[-EXPONENT_BITS:], stages.exp_cycles)
        counts = delay(m, self.valid, stages.exponent) & ~(settings.exponential & fine.all())
        weight = Mux(settings.exponential, exp.value >> whole, u)
        weight = register(m, Mux(delay(m, counts, stages.exp_cycles), weight, 0), "weight")

        product = multiply(m, weight, register(m, u, "u"))
        size = Mux(network, product[bits:], delay(m, weight, 2))
        negative = delay(m, self.negative, stages.weighted)
        m.d.comb += [
            self.weight.eq(weight),
            self.product.eq(product),
            self.y.eq(register(m, negate_if(size, negative), "y")),
        ]
        return m

    def _distance(self, m: Module) -> Value:
        """|r|, or how far it is below the peak, times the sharpness."""
        settings, cut = self.settings, self.stages.cut
        distance = Mux(settings.exponential, settings.peak - self.size, self.size)
        distance = register(m, distance[:MAGNITUDE_BITS], "distance")
        lifted = distance.shift_left(MAX_GAIN_BITS + DISTANCE.fraction - RESIDUAL.fraction)
        coarse, clipped = _clip(
            lifted >> Cat(Const(0, 3), settings.sharpness[3:]), DISTANCE.width + 7
        )
        fine, clipped_again = _clip(delay(m, coarse, cut) >> settings.sharpness[:3], DISTANCE.width)
        clips = (delay(m, clipped, cut) | clipped_again) & ~settings.wraps
        return register(m, Mux(clips, DISTANCE.most, fine), "fine")

    def _curved(self, m: Module, fine: Value) -> Value:
        """(peak - |r|)·(peak + |r|) is a difference of squares."""
        settings, bits = self.settings, self.params.operand.fraction
        spare, point = DISTANCE.fraction - bits, bits - 2
        peak, size = (
            value[RESIDUAL.fraction - point :][:bits] for value in (settings.peak, self.size)
        )
        factor = Mux(settings.curved, Mux(settings.exponential, peak, 0) + size, 1 << point)
        product = multiply(
            m, fine[spare:], delay(m, narrow(factor, bits), self.stages.distance, "factor")
        )
        product, clipped = _clip(product[point - spare :], DISTANCE.width)
        low_bits = delay(m, Mux(settings.curved, 0, fine[:spare]), 2)
        return delay(m, Mux(clipped, DISTANCE.most, product | low_bits), self.stages.cut, "curved")


def _clip(value: Value, width: int) -> tuple[Value, Value]:
    """The low bits of an unsigned value, and whether any were set above them."""
    return value[:width], value[width:].any()
