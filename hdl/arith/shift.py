"""A pipelined right shift that keeps only the bits that its result needs."""

from amaranth import Cat, Const, Module, Mux, Value

from fpgafit.hdl.arith.ops import fits, register


def shift_right(m: Module, value: Value, amount: Value, width: int, steady: bool = False) -> Value:
    """The signed `value >> amount`, a cycle later for each bit of `amount`.

    The result is exact if it fits `width` signed bits. If not, it is some number of the same sign
    that does not fit either, ready to be saturated. A `steady` amount does not change while words
    are on their way, and need not travel with them.
    """
    overflow: Value = Const(0, 1)
    for bit in reversed(range(len(amount))):
        places = 1 << bit
        kept = min(len(value), width + places - 1)  # What the smaller steps can still bring down.
        safe = Mux(amount[bit], fits(value, kept + places), fits(value, kept))
        overflow = register(m, overflow | ~safe, "overflow")
        value = Mux(amount[bit], value.shift_right(places), value)
        value = register(m, Cat(value[: kept - 1], value[-1]).as_signed(), "shifted")
        if bit and not steady:
            amount = register(m, amount[:bit], "amount")
    return Cat(value[:-1], value[-1] ^ overflow, value[-1]).as_signed()
