"""The datasheets' worst-case latencies, against a count of cycles kept outside the core."""

from contextlib import closing

import numpy as np
import pytest

from fpgafit.boards import cores
from fpgafit.devices import load, open_device
from fpgafit.export.solver import with_matrix
from fpgafit.golden.registers import as_words
from fpgafit.golden.solver.registers import SWEEPS_SHIFT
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
