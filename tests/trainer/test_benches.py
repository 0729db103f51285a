"""cocotb benches on the emitted Verilog."""

import pytest
from amaranth import Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.boards.presets.trainer import PRESETS
from fpgafit.golden.trainer.formats import EXP2, SIGMOID
from fpgafit.hdl.arith.dsp_lookup import DspLookup
from fpgafit.hdl.arith.ops import saturate
from fpgafit.hdl.arith.shift import shift_right
from fpgafit.hdl.trainer.core import TrainerCore
from fpgafit.hdl.trainer.meter import Meter
from fpgafit.sim.harness import run_bench
from tests.trainer.jobs import RULES, XOR, random_job

BLOCKS = "fpgafit.sim.benches.trainer_blocks"
LARGE = [pytest.param(board, marks=pytest.mark.regress) for board in ("ulx3s-25f", "ulx3s-85f")]


class Shifter(wiring.Component):
    def __init__(self, word, amount, result):
        ports = {"word": In(signed(word)), "amount": In(amount), "result": Out(signed(result))}
        super().__init__(ports)

    def elaborate(self, platform):
        m, width = Module(), len(self.result)
        m.d.comb += self.result.eq(saturate(shift_right(m, self.word, self.amount, width), width))
        return m


@pytest.mark.parametrize("widths", [(46, 6, 17), (48, 5, 28), (27, 5, 27), (40, 3, 8)])
def test_shifter(widths):
    run_bench(Shifter(*widths), BLOCKS, tests="shifter")


@pytest.mark.parametrize("table", [SIGMOID, EXP2], ids=["sigmoid", "exp2"])
def test_table(table):
    run_bench(DspLookup(table), BLOCKS, (table, DspLookup.LATENCY), tests="table")


@pytest.mark.parametrize("board", ["icebreaker", "ulx3s-85f"])
def test_meter(board):
    meter = Meter(PRESETS[board])
    run_bench(meter, BLOCKS, meter.latency, tests="meter")


@pytest.mark.parametrize("board", ["icebreaker", *LARGE])
def test_the_whole_trajectory_of_each_rule(board):
    jobs = []
    for seed, rule in enumerate(RULES):
        jobs.append(
            {**XOR, "hidden": 2, "rule": rule, "max_epochs": 2 if rule == "steepest" else 4}
        )
        small = random_job(seed, rule, most_samples=6, most_units=3, most_epochs=1)
        jobs.append(small | {"batch_size": 3, "goal_error": None, "beta": 1, "rate": 0.3})
    run_bench(TrainerCore(PRESETS[board]), "fpgafit.sim.benches.trainer", (board, jobs))
