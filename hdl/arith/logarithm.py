"""A quick base-2 logarithm, for comparing ratios without dividing."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.tables import Table
from fpgafit.hdl.arith.ops import add_memory, delay, register


class Logarithm(wiring.Component):
    """`value` = log₂ of a normalised word, plus a constant. One a cycle.

    `fraction` is the mantissa below its leading one, and `shift` is the normaliser's. Side by side
    they are a logarithm to within 0.09; `bulge` holds the rest. `value` comes straight from the
    adder, `LATENCY` cycles later.
    """

    LATENCY = 2

    fraction: Signal
    shift: Signal
    value: Signal

    def __init__(self, bulge: Table, shift_bits: int) -> None:
        self.bulge = bulge
        super().__init__(
            {
                "fraction": In(bulge.fraction),
                "shift": In(shift_bits),
                "value": Out(bulge.fraction + shift_bits + 1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bulge = self.bulge
        rom = add_memory(
            m, "rom", shape=bulge.value_bits, depth=len(bulge.bases), init=bulge.bases.tolist()
        )
        port = rom.read_port()
        straight = delay(m, Cat(self.fraction, ~self.shift), self.LATENCY, "straight")
        m.d.comb += [
            port.addr.eq(self.fraction[-bulge.segment_bits :]),
            self.value.eq(straight + register(m, port.data, "bulge")),
        ]
        return m
