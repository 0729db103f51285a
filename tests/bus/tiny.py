"""A tiny core with one of everything, for testing what surrounds the real ones.

It adds `offset` to each word of a frame, after waiting `delay` cycles.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import memory, wiring

from fpgafit.golden.device import Device
from fpgafit.golden.registers import Access, CoreKind, Field, Register, RegisterMap, Window
from fpgafit.hdl.bus.ports import Core
from fpgafit.hdl.bus.register_file import RegisterFile


class Colour(IntEnum):
    RED = 0
    GREEN = 1
    BLUE = 2


@dataclass(frozen=True)
class TinyParams:
    words: int = 12


def register_map(params):
    mode = (
        Field("colour", 2, "A choice.", choices=Colour),
        Field("trim", 5, "Signed.", reset=-1, signed=True, minimum=-9, maximum=6),
    )
    registers = [
        Register.of(Field("offset", 32, "Added to each word.")),
        Register.of(Field("delay", 24, "Cycles to wait."), Access.WRITE_ONLY),
        Register.of(Field("rows", 9, "Limited.", reset=3, minimum=3, maximum=300)),
        Register("mode", "Two fields.", mode, while_busy=True),
        Register.of(Field("frames", 8, "Frames answered."), Access.READ_ONLY),
        Register.of(Field("stall", 1, "Be busy for `delay` cycles."), Access.COMMAND),
    ]
    windows = [
        Window("table", "Read and written.", params.words, Access.READ_WRITE),
        Window("drain", "Only written.", 4),
    ]
    return RegisterMap(CoreKind.SOLVER, params, registers, windows)


class TinyDevice(Device):
    def __init__(self, params, image=None):
        super().__init__(register_map(params), image)

    def receive(self, frame):
        self.replies.append(frame.astype(np.uint64) + self["offset"])
        self["frames"] = (self["frames"] + 1) % 256
        self["status.done"] = 1

    def written(self, name):
        super().written(name)
        if self["stall"]:
            self["status.busy"] = 1


class TinyCore(Core):
    def __init__(self, params, image=None):
        self.image = image
        super().__init__(register_map(params), output_width=64)

    def elaborate(self, platform):
        m = Module()
        m.submodules.registers = registers = RegisterFile(self.map, self.image)
        wiring.connect(m, wiring.flipped(self.bus), registers.bus)
        m.d.comb += self.irq.eq(registers.irq)

        contents = self.map.contents("table", self.image).tolist()
        m.submodules.table = table = memory.Memory(shape=32, depth=len(contents), init=contents)
        port, writer, reader = registers.windows["table"], table.write_port(), table.read_port()
        m.d.comb += [
            writer.addr.eq(port.index),
            writer.data.eq(port.w_data),
            writer.en.eq(port.w_en),
            reader.addr.eq(port.index),
            port.r_data.eq(reader.data),
        ]
        m.d.sync += port.r_valid.eq(port.r_en)

        timer, passing = Signal(24), Signal()
        m.d.comb += registers["status.busy"].eq(
            passing | (timer != 0) | self.o.valid | registers["stall"]
        )
        begins = self.i.valid & ~registers["status.busy"] & ~registers.pending
        with m.If(registers["control.abort"]):
            m.d.sync += timer.eq(0)
        with m.Elif(begins | registers["stall"]):
            m.d.sync += [timer.eq(registers["delay"]), passing.eq(begins)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)

        m.d.comb += self.i.ready.eq(passing & (timer == 0) & ~self.o.valid)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [
                self.o.valid.eq(1),
                self.o.payload.data.eq(self.i.payload.data + registers["offset"]),
                self.o.payload.last.eq(self.i.payload.last),
                passing.eq(~self.i.payload.last),
                registers["frames"].eq(registers["frames"] + self.i.payload.last),
            ]
            m.d.comb += registers.events["done"].eq(self.i.payload.last)
        return m
