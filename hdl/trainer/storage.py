"""Memories as the trainer uses them."""

from collections.abc import Callable, Iterable

from amaranth import Module, Shape, Signal, Value
from amaranth.lib import memory

from fpgafit.hdl.arith.ops import register


class Ram:
    """A memory with a write port, and a read port whose data follows its address by a cycle.

    No user reads a word in the cycle in which it is written, and synthesis is told so: it would
    otherwise build the bypass that block RAMs lack.
    """

    def __init__(
        self, m: Module, name: str, shape: Shape, depth: int, init: Iterable[int] = ()
    ) -> None:
        ram = memory.Memory(shape=shape, depth=depth, init=init, attrs={"no_rw_check": 1})
        m.submodules[name] = ram
        self._m, self._writer, self._reader = m, ram.write_port(), ram.read_port()

    def read(self, address: Value) -> Value:
        self._m.d.comb += self._reader.addr.eq(address)
        return Value.cast(self._reader.data)

    def write(self, address: Value, word: Value, enable: Value) -> None:
        port = self._writer
        self._m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]


def after_ram(m: Module, fast_clock: bool, function: Callable[..., Value], *values: Value) -> Value:
    """A function of words just read and their controls, a cycle later.

    At a fast clock, a block RAM's output has time only to reach a register. At a slow one the
    register comes second, where it shares a logic cell with the function.
    """
    if fast_clock:
        return function(*(register(m, value, "read") for value in values))
    return Value.cast(register(m, function(*values), "read"))


def cursor(m: Module, depth: int, rewind: Value, advance: Value) -> Signal:
    """An address that walks through a memory from its start."""
    address = Signal(range(depth), reset_less=True, name="cursor")
    with m.If(rewind):
        m.d.sync += address.eq(0)
    with m.Elif(advance):
        m.d.sync += address.eq(address + 1)
    return address
