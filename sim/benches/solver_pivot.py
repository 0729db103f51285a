"""The exchange unit's basis, ratio test and pivot sequence, against the golden model's pivots."""

import random
from collections import Counter
from typing import Any

import cocotb
import numpy as np

from fpgafit.golden.solver.exchange import ExchangeUnit
from fpgafit.golden.solver.formats import SHARE
from fpgafit.golden.solver.sweep import Sweeper
from fpgafit.sim.benches.pipeline import begin, get, put, tick
from fpgafit.sim.drivers import generator, parameters


def _packed(words: np.ndarray, bits: int) -> int:
    return sum(int(word) % (1 << bits) << bits * place for place, word in enumerate(words))


async def _command(dut: Any, name: str) -> bool:
    """Pulse a command and wait for its end. Gives whether it was futile."""
    put(dut, **{name: 1})
    await tick(dut)
    put(dut, **{name: 0})
    futile = False
    while not dut.idle.value:
        futile |= bool(dut.futile.value)
        await tick(dut)
    return futile


@cocotb.test()
async def pivots(dut: Any) -> None:
    params, rng = parameters(), generator()
    bits, outcomes = params.operand_bits, Counter[str]()
    await begin(
        dut, ["reset", "enter", "read_slot", "columns", "start_level", "entering", "height"]
    )
    for _ in range(60):
        columns, level = (
            random.randint(1, params.exchange_columns),
            random.randrange(SHARE.one // 2),
        )
        engine = Sweeper(params, np.zeros((1, 1, columns)), np.zeros(1, np.int64))
        model = ExchangeUnit(engine, level / SHARE.one)
        put(dut, columns=columns, start_level=level)
        await tick(dut, 2)
        await _command(dut, "reset")
        # Small rows of both signs make large inverses, and so reach the limits of the formats.
        most = params.operand.most >> random.choice([0, 9, 11])
        for _ in range(12):
            row, height = rng.integers(-most, most, columns), random.randrange(level, SHARE.one)
            put(dut, entering=_packed(row, bits), height=height)
            futile = await _command(dut, "enter")
            try:
                violation = model.pivot(row, height, None)
            except OverflowError:
                assert dut.failed.value
                outcomes["failed"] += 1
                break
            outcomes["futile" if futile else "moved"] += 1
            assert (futile, dut.failed.value, get(dut, "level")) == (not violation, 0, model.level)
            assert get(dut, "digits") == _packed(model.digits * params.operand.one, bits)
            if np.abs(model.digits).max() * most >= params.operand.one:
                break  # Too far out for a row to be priced.
    assert len(outcomes) == 3, outcomes
