"""Memories as the trainer uses them."""

from collections.abc import Callable, Sequence
from typing import Any

from amaranth import Cat, Module, Shape, Signal, Value
from amaranth.lib import memory

from fpgafit.hdl.arith.ops import register

_NO_BYPASS: Any = {"no_rw_check": 1}


class Ram:
    """A memory with a write port, and a read port whose data follows its address by a cycle.

    No user reads a word in the cycle in which it is written, and synthesis is told so: it would
    otherwise build the bypass that block RAMs lack. With `slice_bits`, it is built from memories
    that narrow, so that no word has to be chosen from among several blocks.
    """

    def __init__(
        self,
        m: Module,
        name: str,
        shape: Shape,
        depth: int,
        init: Sequence[int] = (),
        slice_bits: int | None = None,
    ) -> None:
        self._m, self._shape = m, shape
        self._writers, self._readers = [], []
        for start in range(0, shape.width, slice_bits or shape.width):
            width = min(slice_bits or shape.width, shape.width - start)
            words = [(word >> start) % (1 << width) for word in init]
            ram: Any = memory.Memory(shape=width, depth=depth, init=words, attrs=_NO_BYPASS)
            m.submodules[f"{name}_{start}" if slice_bits else name] = ram
            self._writers.append(ram.write_port())
            self._readers.append(ram.read_port())

    def read(self, address: Value) -> Value:
        self._m.d.comb += [port.addr.eq(address) for port in self._readers]
        word = Cat(port.data for port in self._readers)
        return word.as_signed() if self._shape.signed else word

    def write(self, address: Value, word: Value, enable: Value) -> None:
        self._m.d.comb += Cat(port.data for port in self._writers).eq(word)
        for port in self._writers:
            self._m.d.comb += [port.addr.eq(address), port.en.eq(enable)]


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
