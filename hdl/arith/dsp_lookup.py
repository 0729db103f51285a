"""A function table whose interpolation uses a DSP block."""

from typing import Any

from amaranth import Module, Shape, Value
from amaranth.lib import memory

from fpgafit.golden.formats import Ints
from fpgafit.hdl.arith.lookup import Lookup
from fpgafit.hdl.arith.multiplier import Multiplier, multiply
from fpgafit.hdl.arith.ops import delay, narrow, register


class DspLookup(Lookup):
    """A `Lookup` with the same values and latency, for a core with more DSP blocks than LUTs."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        table = self.table
        blend, segment = self.argument[: table.blend_bits], self.argument[table.blend_bits :]
        rise = multiply(m, _rom(m, "slopes", table.slopes, segment), register(m, blend, "blend"))
        late = delay(m, segment, Multiplier.LATENCY - 1, "segment")
        base = register(m, _rom(m, "bases", table.bases, late), "base")
        value = narrow(base + rise.shift_right(table.blend_bits), table.value_bits)
        m.d.comb += self.value.eq(register(m, value, "value"))
        return m


def _rom(m: Module, name: str, words: Ints, address: Value) -> Value:
    shape = Shape.cast(range(int(words.min()), int(words.max()) + 1))
    rom: Any = memory.Memory(shape=shape, depth=len(words), init=words.tolist())
    m.submodules[name] = rom
    port = rom.read_port()
    m.d.comb += port.addr.eq(address)
    return Value.cast(port.data)
