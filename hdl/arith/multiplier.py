"""The one place where a core meets a DSP block."""

from typing import Any

from amaranth import Module, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.hdl.arith.ops import delay, narrow, register


class Multiplier(wiring.Component):
    """p = a·b, exactly, on one DSP block. Latency 2 (inputs and output registered), one a cycle.

    A platform supplies its own primitive by defining `get_multiplier(multiplier)`.
    """

    LATENCY = 2

    a: Signal
    b: Signal
    p: Signal

    def __init__(self, a_shape: Shape, b_shape: Shape) -> None:
        product = Shape(a_shape.width + b_shape.width, a_shape.signed or b_shape.signed)
        super().__init__({"a": In(a_shape), "b": In(b_shape), "p": Out(product)})

    def elaborate(self, platform: Any) -> Any:
        if hasattr(platform, "get_multiplier"):
            return platform.get_multiplier(self)
        m = Module()
        m.d.comb += self.p.eq(register(m, register(m, self.a, "a") * register(m, self.b, "b")))
        return m


def multiply(m: Module, a: Value, b: Value) -> Value:
    """a·b from a new `Multiplier`, two cycles later."""
    multiplier = Multiplier(a.shape(), b.shape())
    m.submodules += multiplier
    m.d.comb += [multiplier.a.eq(a), multiplier.b.eq(b)]
    return multiplier.p


def multiply_wide(m: Module, a: Value, b: Value, split: int) -> Value:
    """a·b from two multipliers, three cycles later; `a` is cut above its low `split` bits."""
    return register(m, multiply_halves(m, a, b, split))


def multiply_both_wide(m: Module, a: Value, b: Value, split: int, latency: int = 4) -> Value:
    """a·b from four multipliers, 3 or 4 cycles later; both are cut above their low `split` bits."""
    low, high = (
        delay(m, multiply_halves(m, a, part, split), latency - 3)
        for part in (b[:split], b.shift_right(split))
    )
    return register(m, narrow(high.shift_left(split) + low, len(a) + len(b)))


def multiply_halves(m: Module, a: Value, b: Value, split: int) -> Value:
    """`multiply_wide` without its last register: the adder follows the products."""
    low, high = multiply(m, a[:split], b), multiply(m, a.shift_right(split), b)
    return narrow(high.shift_left(split) + low, len(a) + len(b))
