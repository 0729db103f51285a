"""The synthesised ECP5 netlists, driven by their pins."""

import random
from functools import partial

import pytest

from fpgafit.boards.build import flow
from fpgafit.boards.catalogue import BOARDS
from fpgafit.boards.design import Design
from fpgafit.boards.flow import Flow
from fpgafit.golden.protocol import DEFAULT_BAUD, baud_divisor
from fpgafit.sim.bitstream.chip import from_netlist
from tests.boards import jobs
from tests.boards.rig import PARAMS, run_job, tiny_serial_core

ECP5_BOARDS = [name for name, board in BOARDS.items() if board.family == "ecp5"]


@pytest.mark.parametrize("error", [-0.02, 0.02])
def test_the_top_level_answers_an_independent_uart_that_is_two_percent_off(error):
    logic = tiny_serial_core((PARAMS, baud_divisor(100, DEFAULT_BAUD)))
    chip = from_netlist(Flow(BOARDS["ulx3s-25f"], logic, 100))
    retries = chip.run(partial(run_job, rng=random.Random(1)), DEFAULT_BAUD * (1 + error))
    assert retries == 0


@pytest.mark.regress
@pytest.mark.parametrize("board", ECP5_BOARDS)
def test_the_solver(board):
    variants = [{"norm": norm} for norm in ("linf", "l1", "l2")]
    variants.append({"method": "euler", "max_sweeps": 10})
    check(board, "solver", [partial(jobs.solve, board, 24, 4, **options) for options in variants])


@pytest.mark.regress
@pytest.mark.parametrize("board", ECP5_BOARDS)
def test_the_trainer(board):
    check(board, "trainer", [partial(jobs.train, board, rule=r, max_epochs=4) for r in jobs.RULES])


def check(board, core, variants):
    """In one simulation, because these netlists are slow to compile."""
    job = partial(jobs.in_turn, variants)
    expected = job(device="golden")
    assert jobs.on_pins(from_netlist(flow(Design(BOARDS[board], core))), job) == expected
