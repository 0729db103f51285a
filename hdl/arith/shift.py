"""A pipelined right shift that keeps only the bits that its result needs."""

from amaranth import Cat, Const, Module, Mux, Value

from fpgafit.hdl.arith.ops import fits, register

STEPS_PER_CYCLE = 2


def shift_latency(amount_bits: int) -> int:
    return -(-amount_bits // STEPS_PER_CYCLE)


def shift_right(m: Module, value: Value, amount: Value, width: int) -> Value:
    """The signed `value >> amount`, `shift_latency(len(amount))` cycles later.

    The result is exact if it fits `width` signed bits. If not, it is some number of the same sign
    that does not fit either, ready to be saturated.
    """
    overflow: Value = Const(0, 1)
    for done, bit in enumerate(reversed(range(len(amount))), start=1):
        places = 1 << bit
        kept = min(len(value), width + places - 1)  # What the smaller steps can still bring down.
        overflow |= ~amount[bit] & ~fits(value, kept)
        unshifted = Cat(value[: kept - 1], value[-1]).as_signed()
        value = Mux(amount[bit], value.shift_right(places), unshifted)
        if len(value) > kept:  # Only the first step can leave too many bits after shifting.
            overflow |= ~fits(value, kept)
            value = Cat(value[: kept - 1], value[-1]).as_signed()
        if done % STEPS_PER_CYCLE == 0 or bit == 0:
            value, overflow = register(m, value, "shifted"), register(m, overflow, "overflow")
            amount = register(m, amount[:bit], "amount")
    return Cat(value[:-1], value[-1] ^ overflow, value[-1]).as_signed()
