"""The whole trainer core against its golden model, under random stalls.

The parameters are a board's name and a list of jobs, each the arguments of `fpgafit.train`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import cocotb
import numpy as np
from cocotb.task import bridge

import fpgafit
from fpgafit.golden.trainer.formats import GUARD_BITS
from fpgafit.golden.trainer.updater import Weights
from fpgafit.hdl.trainer.isa import Output
from fpgafit.sim.bench_transport import BenchTransport
from fpgafit.sim.drivers import parameters, start


@contextmanager
def golden_trajectory() -> Iterator[list[list[int]]]:
    """Collects the weights after every move that the golden model makes."""
    visited: list[list[int]] = []
    move = Weights.move

    def recording(weights: Weights, *arguments: Any) -> None:
        move(weights, *arguments)
        visited.append(weights.words.tolist())

    with patch.object(Weights, "move", recording):
        yield visited


def stored_weights(dut: Any, count: int) -> list[int]:
    memory = dut["\\datapath.updater.weights"]
    return [memory[n].value.to_signed() >> GUARD_BITS for n in range(count)]


async def watch_weights(dut: Any, count: int, visited: list[list[int]]) -> None:
    """Collects the weight memory whenever the updater is set up for another pass."""
    strobes = dut["\\sequencer.strobes"]
    while True:
        await strobes.value_change
        if int(strobes.value) >> Output.MODE & 1:
            visited.append(stored_weights(dut, count))


def distinct(visited: list[list[int]]) -> list[list[int]]:
    """The path without its pauses."""
    return [weights for n, weights in enumerate(visited) if visited[n - 1 : n] != [weights]]


@cocotb.test()
async def trains_and_predicts(dut: Any) -> None:
    board, jobs = parameters()
    transport = BenchTransport(dut)
    await start(dut)
    for job in jobs:
        with golden_trajectory() as expected_path:
            expected = fpgafit.train(**job, board=board, device="golden")
        count, path = len(expected.weights), list[list[int]]()
        watcher = cocotb.start_soon(watch_weights(dut, count, path))
        net = await bridge(fpgafit.train)(**job, board=board, device=transport)
        watcher.cancel()

        # Each path begins with whatever was there before the random weights.
        visited = distinct([*path, stored_weights(dut, count)])[1:]
        assert visited == distinct(expected_path)[1:]
        assert len(visited) > 1
        for name in ("weights", "history", "status", "error", "epochs", "steps"):
            assert np.array_equal(getattr(net, name), getattr(expected, name)), name
        outputs = await bridge(net.outputs)(job["X"][:5])
        assert np.array_equal(outputs, expected.outputs(job["X"][:5]))
