"""The cocotb bench of the register file, in the tiny core."""

import cocotb
from cocotb.task import bridge
from cocotb.triggers import ClockCycles

from fpgafit.devices import load
from fpgafit.sim.bench_transport import BenchTransport
from fpgafit.sim.drivers import parameters, start
from tests.bus.scenarios import MAP, SCENARIOS


@cocotb.test
@cocotb.parametrize(scenario=SCENARIOS)
async def plain(dut, scenario):
    transport = BenchTransport(dut)
    await start(dut)
    await bridge(scenario)(transport)


@cocotb.test
async def plain_interrupt_follows_the_enabled_flags(dut):
    transport = BenchTransport(dut)
    await start(dut)
    steps = [
        (MAP.setting("interrupt_enable", done=1), 0),
        (MAP.setting("interrupt_enable", was_reset=1), 1),
        (MAP.setting("control", clear=1), 0),
        (MAP.setting("interrupt_enable", idle=1), 1),
        (MAP.setting("delay", 1000), 1),
        (MAP.setting("stall", 1), 0),
    ]
    for block, level in steps:
        await bridge(load)(transport, [block])
        await ClockCycles(dut.clk, 3)
        assert dut.irq.value == level


@cocotb.test
async def baked_image_is_there_from_reset(dut):
    transport = BenchTransport(dut)
    await start(dut)
    for address, words in parameters():
        assert (await bridge(transport.read)(address, len(words))).tolist() == words.tolist()
