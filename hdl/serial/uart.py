"""A UART: eight data bits, no parity and one stop bit."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from fpgafit.golden.protocol import BITS_PER_BYTE


def _bit_timer(m: Module, divisor: int, running: Any, first: int) -> Signal:
    """A pulse in cycle `first` of `running`, counted from 1, and then every `divisor` cycles."""
    count = Signal(range(divisor), reset_less=True)
    tick = Signal(reset_less=True)
    m.d.sync += tick.eq(running & (count == 0))
    with m.If(~running):
        m.d.sync += count.eq(first - 2)
    with m.Elif(count == 0):
        m.d.sync += count.eq(divisor - 1)
    with m.Else():
        m.d.sync += count.eq(count - 1)
    return tick


class Receiver(wiring.Component):
    """Samples `rx` in the middle of each bit. `o.valid` lasts one cycle, in the stop bit.

    A byte with a bad stop bit is passed on like any other: the packet's CRC judges it.
    """

    rx: Signal
    o: Any

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__({"rx": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, busy = Signal(), Signal()
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        # The line fell half a cycle, on average, before it was seen to.
        tick = _bit_timer(m, self.divisor, busy, first=(self.divisor - 1) // 2)

        # The start bit, as it reaches the far end, marks the byte complete.
        shifter = Signal(BITS_PER_BYTE - 1, reset_less=True)
        complete = ~shifter[0]
        m.d.sync += self.o.valid.eq(tick & complete)
        m.d.comb += self.o.payload.eq(shifter[1:])
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), shifter.eq(-1)]
        with m.Elif(tick & complete):
            m.d.sync += busy.eq(0)
        with m.Elif(tick):
            was_glitch = line & shifter.all()
            m.d.sync += [busy.eq(~was_glitch), shifter.eq(Cat(shifter[1:], line))]
        return m


class Transmitter(wiring.Component):
    """Sends each byte of `i` on `tx`, with one extra cycle of stop bit."""

    i: Any
    tx: Signal

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy = Signal()
        tick = _bit_timer(m, self.divisor, busy, first=self.divisor)
        m.d.comb += self.i.ready.eq(~busy)

        # The stop bit, as it leaves, empties the register.
        shifter = Signal(BITS_PER_BYTE - 1, reset_less=True)
        with m.If(~busy):
            m.d.sync += [
                busy.eq(self.i.valid),
                self.tx.eq(~self.i.valid),
                shifter.eq(Cat(self.i.payload, Const(1, 1))),
            ]
        with m.Elif(tick):
            empty = shifter == 0
            m.d.sync += [busy.eq(~empty), self.tx.eq(shifter[0] | empty), shifter.eq(shifter[1:])]
        return m
