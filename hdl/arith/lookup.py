"""A function table in block RAM, with linear interpolation."""

from typing import Any

from amaranth import Const, Module, Shape, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.tables import Table
from fpgafit.hdl.arith.ops import add_memory, delay, narrow


class Lookup(wiring.Component):
    """`value` = the table's function at `argument`. One a cycle, with no DSP block.

    argument ─┬─ segment ─▶ ROM ─▶ reg ─┬─ base ──────────▶ reg ─┐
              │                         └─ slope ─┐              + ─▶ value
              └─ blend ───▶ reg ─▶ reg ────────── × ──────▶ reg ─┘

    At a slow clock, a `latency` of 3 drops the registers after the ROM, and 2 those after the
    multiplication as well. An `early` value comes a cycle sooner, straight from the adder.
    """

    LATENCY = 4

    argument: Signal
    value: Signal

    def __init__(self, table: Table, latency: int = LATENCY, early: bool = False) -> None:
        self.table, self.latency, self.early = table, latency, early
        super().__init__({"argument": In(table.argument_bits), "value": Out(table.value_bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        table = self.table
        slopes = range(int(table.slopes.min()), int(table.slopes.max()) + 1)
        rom = add_memory(
            m,
            "rom",
            shape=data.StructLayout({"base": table.value_bits, "slope": Shape.cast(slopes)}),
            depth=1 << table.segment_bits,
            init=[
                {"base": int(base), "slope": int(slope)}
                for base, slope in zip(table.bases, table.slopes, strict=True)
            ],
        )
        port = rom.read_port()
        m.d.comb += port.addr.eq(self.argument[table.blend_bits :])
        after_rom, after_product = self.latency > 3, self.latency > 2
        segment = delay(m, port.data, after_rom, "segment")
        blend = delay(m, self.argument[: table.blend_bits], 1 + after_rom, "blend")

        # Written as two sums of shifted slopes: a `*` would be mapped to a scarce DSP block.
        terms = [
            (segment.slope & bit.replicate(len(segment.slope)).as_signed()).shift_left(place)
            for place, bit in enumerate(blend)
        ]
        half = len(terms) // 2
        low, high = (
            delay(m, sum(part, Const(0)), after_product, "rise")
            for part in (terms[:half], terms[half:])
        )
        base = delay(m, segment.base, after_product, "base")
        value = base + (low + high).shift_right(table.blend_bits)
        m.d.comb += self.value.eq(
            delay(m, narrow(value, table.value_bits), not self.early, "value")
        )
        return m
