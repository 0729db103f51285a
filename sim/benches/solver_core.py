"""The whole solver core, with both streams stalling at random."""

from typing import Any

import cocotb
from cocotb.task import bridge

from fpgafit.golden.registers import Image, Words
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
