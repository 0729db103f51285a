"""A CRC-32 that takes one bit a cycle, which is half the logic of one that takes a byte."""

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out


class Checksum(wiring.Component):
    """A pulse on `add` takes in `byte`, which must hold until `busy` falls, eight cycles later.

    `intact` says that the bytes since `clear` ended with their own CRC. To send a CRC, send
    `next_byte` four times, adding it each time with `unloading` set.
    """

    clear: Signal
    add: Signal
    byte: Signal
    unloading: Signal
    busy: Signal
    intact: Signal
    next_byte: Signal

    def __init__(self) -> None:
        inputs = {"clear": In(1), "add": In(1), "byte": In(8), "unloading": In(1)}
        super().__init__(inputs | {"busy": Out(1), "intact": Out(1), "next_byte": Out(8)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = ResetInserter(self.clear)(CRC32_ISO_HDLC(1).create())
        position = Signal(range(8))
        with m.If(self.busy):
            m.d.sync += position.eq(position + 1)
        m.d.sync += [
            self.busy.eq(self.add | self.busy & (position != 7)),
            self.intact.eq(crc.match_detected),
        ]
        m.d.comb += [
            crc.valid.eq(self.busy),
            # The output is the register's inverse. Feeding the register its own bits shifts it.
            crc.data.eq(self.byte.bit_select(position, 1) ^ self.unloading),
            self.next_byte.eq(crc.crc[:8]),
        ]
        return m
