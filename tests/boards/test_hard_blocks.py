"""Multipliers and memories of every shape give the same checksum after the tools as before."""

from operator import methodcaller

import numpy as np
import pytest
from amaranth import Cat, Elaboratable, Module, Mux, Signal, signed, unsigned
from amaranth.lib.crc.catalog import CRC16_KERMIT
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator

from fpgafit.boards.build import close_timing
from fpgafit.boards.catalogue import BOARDS
from fpgafit.boards.flow import Flow
from fpgafit.golden.protocol import DEFAULT_BAUD, baud_divisor
from fpgafit.hdl.arith.multiplier import Multiplier
from fpgafit.hdl.serial.uart import Transmitter
from fpgafit.sim.bitstream.chip import from_bitstream, from_netlist

CYCLES = 3000


class Workout(Elaboratable):
    """Feeds noise to hard blocks, and then sends a checksum of their outputs."""

    def __init__(self, mhz, operand_bits, memories):
        self.divisor, self.memories = baud_divisor(mhz, DEFAULT_BAUD), memories
        self.shapes = [signed(operand_bits), unsigned(16)]
        self.rx, self.tx, self.leds = Signal(init=1), Signal(), Signal(0)
        self.checksum = Signal(16)

    def elaborate(self, platform):
        m, rng = Module(), np.random.default_rng(0)
        noise, count = Signal(89, init=0x1234_5678_9ABC_DEF1_2345), Signal(13)
        with m.If(self.rx & (count < CYCLES)):
            m.d.sync += noise.eq(Cat(noise[-24:] ^ noise[27:51], noise[:-24]))
        outputs = []
        for a, b in [(a, b) for a in self.shapes for b in self.shapes] * 2:
            m.submodules += (multiplier := Multiplier(a, b))
            m.d.comb += Cat(multiplier.a, multiplier.b).eq(noise[len(outputs) :])
            outputs.append(multiplier.p)
        for width, depth in self.memories:
            init = rng.integers(0, 2**width, depth).tolist()
            m.submodules += (memory := Memory(shape=width, depth=depth, init=init))
            write, read = memory.write_port(), memory.read_port()
            ports = Cat(write.addr, write.en, read.addr, read.en, write.data)
            m.d.comb += ports.eq(Mux(count > 0, noise, 0))
            outputs.append(read.data)

        # Until reset has filled the pipelines, they hold whatever the blocks started with.
        words, folded = Cat(outputs), Signal(16)
        m.d.sync += folded.eq(Cat(words[n::16].xor() for n in range(16)))
        m.submodules.crc = crc = CRC16_KERMIT(16).create()
        m.d.comb += [crc.data.eq(folded), crc.valid.eq((count > 32) & (count < CYCLES))]
        m.d.comb += self.checksum.eq(crc.crc)

        m.submodules.uart = uart = Transmitter(self.divisor)
        m.d.comb += [self.tx.eq(uart.tx), uart.i.valid.eq(count[1:] == CYCLES // 2)]
        m.d.comb += uart.i.payload.eq(crc.crc.word_select(count[0], 8))
        with m.If((count < CYCLES) | uart.i.valid & uart.i.ready):
            m.d.sync += count.eq(count + 1)
        return m


def checksum_before_the_tools(design):
    simulator, result = Simulator(design), []

    async def bench(context):
        await context.tick().repeat(CYCLES + 2)
        result.append(context.get(design.checksum).to_bytes(2, "little"))

    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return result[0]


@pytest.mark.regress
def test_ice40():
    arguments = (
        24,
        16,
        [(2, 2048), (4, 1024), (8, 512), (16, 256), (1, 2048), (14, 1024), (5, 512)],
    )
    board = BOARDS["icebreaker"]
    chip = from_bitstream(board, close_timing(Flow(board, Workout(*arguments), 24)).path)
    assert chip.run(methodcaller("receive")) == checksum_before_the_tools(Workout(*arguments))


@pytest.mark.regress
def test_ecp5():
    memories = [(1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512), (8, 16)]
    memories += [(14, 1024), (3, 4096), (23, 512)]
    chip = from_netlist(Flow(BOARDS["ulx3s-25f"], Workout(100, 18, memories), 100))
    assert chip.run(methodcaller("receive")) == checksum_before_the_tools(
        Workout(100, 18, memories)
    )
