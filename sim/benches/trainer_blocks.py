"""The trainer's arithmetic blocks, each against its part of the golden model."""

import random
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, FallingEdge

from fpgafit.golden.arithmetic import lookup, saturate
from fpgafit.golden.trainer.updater import error_of, log2
from fpgafit.sim.drivers import parameters, start


def any_size(bits: int) -> int:
    """An unsigned number whose length is as likely to be short as long."""
    return random.getrandbits(random.randint(0, bits))


@cocotb.test()
async def meter(dut: Any) -> None:
    latency = parameters()
    for port in (dut.term, dut.clear, dut.load, dut.number):
        port.value = 0
    await start(dut)
    for _ in range(200):
        total = dut.number.value = any_size(len(dut.number))
        loads = dut.load.value = random.random() < 0.5
        dut.clear.value = not loads
        await ClockCycles(dut.clk, 1)
        dut.load.value = dut.clear.value = 0
        terms = [any_size(len(dut.term)) for _ in range(random.randint(0, 9))]
        for term in [*terms, 0]:
            dut.term.value = term
            await ClockCycles(dut.clk, 1)
        await ClockCycles(dut.clk, latency)
        total = total * loads + sum(terms)
        assert (int(dut.error.value), int(dut.log.value)) == (error_of(total), log2(total))


@cocotb.test()
async def table(dut: Any) -> None:
    function, latency = parameters()
    dut.argument.value = 0
    await start(dut)
    last = (1 << function.argument_bits) - 1
    arguments = [0, last, *(random.randint(0, last) for _ in range(2000))]
    seen = []
    for argument in arguments + [0] * latency:
        await FallingEdge(dut.clk)
        dut.argument.value = argument
        seen.append(int(dut.value.value))
    assert seen[latency:] == lookup(function, np.array(arguments)).tolist()


@cocotb.test()
async def shifter(dut: Any) -> None:
    dut.word.value = dut.amount.value = 0
    await start(dut)
    latency, bits = len(dut.amount), len(dut.word) - 1
    words = [random.choice((0, -1)) ^ any_size(bits) for _ in range(3000)]
    amounts = [any_size(latency) for _ in words]
    seen = []
    for word, amount in zip(words + [0] * latency, amounts + [0] * latency, strict=True):
        await FallingEdge(dut.clk)
        dut.word.value, dut.amount.value = word, amount
        seen.append(dut.result.value.to_signed())
    assert seen[latency:] == saturate(np.array(words) >> amounts, len(dut.result)).tolist()
