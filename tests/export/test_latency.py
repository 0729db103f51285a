"""The datasheets' worst-case latencies, against a count of cycles kept outside the core."""

from contextlib import closing
from itertools import product

import numpy as np
import pytest

from fpgafit.boards import cores
from fpgafit.devices import load, open_device
from fpgafit.export.solver import with_matrix
from fpgafit.golden.registers import as_words
from fpgafit.golden.solver.registers import SWEEPS_SHIFT
from fpgafit.golden.trainer.latency import prediction_cycles, training_cycles
from fpgafit.golden.trainer.params import Topology
from fpgafit.golden.trainer.recipe import Rule
from tests.export.tools import BOARDS
from tests.solver.problems import NORMS, basis


def awkward_frames(rng, A):
    """Noise, the extremes of the input range, and trends that take many passes to remove."""
    rows, most = len(A), 2**31 - 1
    trend = A @ (rng.normal(size=A.shape[1]) / np.abs(A).max(axis=0))
    trend *= 0.999 * most / np.abs(trend).max()
    frames = [
        rng.integers(-most, most, rows),
        rng.choice([-most - 1, most], rows),
        rng.integers(-1, 2, rows),
        np.zeros(rows),
        np.eye(1, rows)[0] * most,
        np.rint(trend),
        np.rint(trend + rng.uniform(-100, 100, rows)),
    ]
    return [as_words(frame.astype(np.int64)) for frame in frames]


@pytest.mark.parametrize("board", BOARDS)
def test_the_solver_never_exceeds_its_formula(board):
    params, rng = cores.presets("solver")[board], np.random.default_rng(11)
    full_width = params.max_entries // params.max_columns, params.max_columns
    full_height = params.max_rows, params.max_entries // params.max_rows
    shapes = [(1, 1), (2, params.max_columns), (9, 8), (37, 3), full_width, full_height]
    closest = 0
    with closing(open_device("sim", "solver", params)) as core:
        for shape in shapes:
            for norm, limit in zip(NORMS * 3, (1, 1, 1, 2, 5, 3, 40, 25, 9), strict=True):
                A = basis(rng, rng.choice(["gaussian", "conditioned", "leverage"]), *shape, 1e5)
                chosen = with_matrix(params, A, "x" * shape[1], None, norm, 1e-7, limit)
                load(core, chosen.image)
                for frame in awkward_frames(rng, A):
                    start = core.cycles
                    (reply,) = core.exchange([frame], 1)
                    share = (core.cycles - start) / chosen.constants["worst_case_cycles"]
                    assert share <= 1, (shape, norm, limit)
                    assert int(reply[-1]) % 2**32 >> SWEEPS_SHIFT <= limit
                    assert core.wait(60)
                    closest = max(closest, share)
    assert closest > 0.3  # The bound is not so loose as to say nothing.


@pytest.mark.parametrize("board", BOARDS)
def test_the_trainer_never_exceeds_its_formulas(board):
    params, rng = cores.presets("trainer")[board], np.random.default_rng(12)
    setting, epochs = cores.register_map("trainer", params).setting, 2
    topologies = [
        Topology(1, (1,), 1),
        Topology(2, (params.max_hidden,), 1, labelled=False, linear=True),
        Topology(params.max_inputs, (2,), params.max_outputs),
        Topology(3, (7, 9), params.max_outputs, labelled=False),
    ]
    with closing(open_device("sim", "trainer", params)) as core:
        for shape, rule, (count, batch) in product(topologies, Rule, [(1, 1), (5, 5), (7, 3)]):
            samples = rng.integers(-(2**15), 2**15, (count, shape.columns))
            samples[:, shape.inputs :] %= shape.classes if shape.labelled else 4096
            layers = {
                name: getattr(shape, name) for name in ("inputs", "outputs", "labelled", "linear")
            }
            layers |= {"hidden1": shape.hidden[0], "hidden2": sum(shape.hidden[1:])}
            load(core, [setting("layers", **layers), setting("append", 1)])
            core.exchange(list(samples), 0)
            load(core, [setting("method", rule=rule), setting("batch_size", batch)])
            load(core, [setting("max_epochs", epochs), setting("command", train=1)])
            start = core.cycles
            assert core.wait(60)
            most = training_cycles(params, shape, count, batch, epochs, rule)
            assert shape.weights < core.cycles - start <= most, (shape, rule, count)

            load(core, [setting("append", 0)])
            for queries in (1, params.lanes):
                assert core.wait(60)
                start = core.cycles
                core.exchange([samples[0, : shape.inputs]] * queries, queries)
                assert core.cycles - start <= prediction_cycles(params, shape, queries), shape
            assert core.wait(60)
