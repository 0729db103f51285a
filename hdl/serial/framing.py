"""Flags and escapes, which let the link find a packet's edges whatever came before."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.protocol import ESCAPE, ESCAPE_MASK, FLAG

SYMBOL = data.StructLayout({"byte": 8, "flag": 1})
"""A byte of a packet or, if `flag` is set, the edge of one."""


class Unescaper(wiring.Component):
    """Wire bytes in, symbols out, in the same cycle."""

    i: Any
    o: Any

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "o": Out(stream.Signature(SYMBOL, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        escaped, is_escape = Signal(), self.i.payload == ESCAPE
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(is_escape)
        m.d.comb += [
            self.o.valid.eq(self.i.valid & ~is_escape),
            self.o.payload.byte.eq(self.i.payload ^ Mux(escaped, ESCAPE_MASK, 0)),
            self.o.payload.flag.eq(self.i.payload == FLAG),
        ]
        return m


class Escaper(wiring.Component):
    """Symbols in, wire bytes out, one cycle later. A symbol is taken with its last wire byte."""

    i: Any
    o: Any

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(SYMBOL)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        byte, flag = self.i.payload.byte, self.i.payload.flag
        sent = self.o.valid & self.o.ready
        escaped, escaping = Signal(), Signal(reset_less=True)
        m.d.sync += [
            self.o.valid.eq(self.i.valid & ~sent),
            escaping.eq(byte.matches(FLAG, ESCAPE) & ~flag & ~escaped),
        ]
        with m.If(sent):
            m.d.sync += escaped.eq(escaping)
        plain = byte ^ Mux(escaped, ESCAPE_MASK, 0)
        m.d.comb += [
            self.o.payload.eq(Mux(flag, FLAG, Mux(escaping, ESCAPE, plain))),
            self.i.ready.eq(sent & ~escaping),
        ]
        return m
