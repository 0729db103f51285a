"""Replays a script of transactions on a core's AXI ports, and compares every answer bit for bit.

The parameters are a list of `Step`s and a mask for the last word of each reply, which leaves out
any cycle count: the golden devices that write the scripts have none.
"""

from typing import Any

import cocotb
from cocotb.task import bridge
from cocotb.triggers import ClockCycles

from fpgafit.sim.axi_transport import AxiTransport
from fpgafit.sim.drivers import parameters, reset, start
from fpgafit.sim.script import Step, perform


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def replay(dut: Any) -> None:
    steps: list[Step]
    steps, last_word_mask = parameters()
    transport = AxiTransport(dut)
    await start(dut)
    for number, step in enumerate(steps):
        if step.action == "reset":
            await ClockCycles(dut.clk, *step.arguments)
            await reset(dut, cycles=1)
        elif step.action == "irq":
            await ClockCycles(dut.clk, 3)
            assert dut.irq.value == step.answer, f"step {number}: irq"
        else:
            answer = await bridge(perform)(transport, step.action, step.arguments, last_word_mask)
            assert answer == step.answer, f"step {number}: {step.action}, {step.label}"
