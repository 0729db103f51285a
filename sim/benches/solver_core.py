"""The whole solver core, with both streams stalling at random."""

import random
from typing import Any

import cocotb
from cocotb.task import bridge
from cocotb.triggers import ClockCycles

from fpgafit.golden.registers import Image, Words, as_words
from fpgafit.golden.solver.registers import register_map
from fpgafit.sim.bench_transport import BenchTransport
from fpgafit.sim.drivers import parameters, start
from fpgafit.sim.twin import SolverTwin


@cocotb.test()
async def jobs_match_the_model(dut: Any) -> None:
    """The parameters are the core's, and a list of images, each with its frames."""
    params, jobs = parameters()
    twin = SolverTwin(BenchTransport(dut), params)
    await start(dut)

    def run(image: Image, frames: list[Words]) -> None:
        for block in image:
            twin.write(*block)
        twin.exchange(frames, len(frames))

    for job in jobs:
        await bridge(run)(*job)


@cocotb.test()
async def the_input_sets_no_pace_and_leaves_no_trace(dut: Any) -> None:
    """The same reply, cycle count and all, after frames that are cut off or the wrong size."""
    params, ((image, (frame,)), *_) = parameters()
    transport, abort = (
        BenchTransport(dut, stall=0),
        register_map(params).setting("control", abort=1),
    )
    await start(dut)
    for block in image:
        await bridge(transport.write)(*block)

    async def answer(words: list[int]) -> list[int]:
        (reply,) = await bridge(transport.exchange)([as_words(words)], 1)
        return list(reply)

    words = frame.tolist()
    expected = await answer(words)
    for stall in (0.0, 0.5, 0.9):
        transport.source.stall = stall
        await transport.source.send(words[: random.randrange(1, len(words))])
        await ClockCycles(dut.clk, random.randrange(1, 30))
        await bridge(transport.write)(*abort)
        assert await answer(words) == expected
        for wrong in (words[:1], words[:-1], [*words, 0]):
            assert len(await answer(wrong)) == 1
        assert await answer(words) == expected
