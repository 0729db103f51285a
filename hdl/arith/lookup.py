"""A function table in block RAM, with linear interpolation."""

from typing import Any

from amaranth import Const, Module, Shape, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.tables import Table
from fpgafit.hdl.arith.ops import delay, narrow, register


class Lookup(wiring.Component):
    """`value` = the table's function at `argument`. Latency 4, one a cycle, no DSP block.

    argument ─┬─ segment ─▶ ROM ─▶ reg ─┬─ base ──────────▶ reg ─┐
              │                         └─ slope ─┐              + ─▶ value
              └─ blend ───▶ reg ─▶ reg ────────── × ──────▶ reg ─┘
    """

    LATENCY = 4

    argument: Signal
    value: Signal

    def __init__(self, table: Table) -> None:
        self.table = table
        super().__init__({"argument": In(table.argument_bits), "value": Out(table.value_bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        table = self.table
        slopes = range(int(table.slopes.min()), int(table.slopes.max()) + 1)
        m.submodules.rom = rom = memory.Memory(
            shape=data.StructLayout({"base": table.value_bits, "slope": Shape.cast(slopes)}),
            depth=1 << table.segment_bits,
            init=[
                {"base": int(base), "slope": int(slope)}
                for base, slope in zip(table.bases, table.slopes, strict=True)
            ],
        )
        port = rom.read_port()
        m.d.comb += port.addr.eq(self.argument[table.blend_bits :])
        segment = register(m, port.data, "segment")
        blend = delay(m, self.argument[: table.blend_bits], 2, "blend")

        # Written as two sums of shifted slopes: a `*` would be mapped to a scarce DSP block.
        terms = [
            (segment.slope & bit.replicate(len(segment.slope)).as_signed()).shift_left(place)
            for place, bit in enumerate(blend)
        ]
        half = len(terms) // 2
        low, high = (register(m, sum(part, Const(0)), "rise") for part in (terms[:half], terms[half:]))
        value = register(m, segment.base, "base") + (low + high).shift_right(table.blend_bits)
        m.d.comb += self.value.eq(register(m, narrow(value, table.value_bits), "value"))
        return m
