import numpy as np
import pytest

import fpgafit
from fpgafit.boards.presets.solver import PRESETS
from fpgafit.golden.solver.params import SolverParams, resized
from tests.solver.problems import WORKED_A as A
from tests.solver.problems import WORKED_B as b


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": A * [1, np.nan]}, r"A\[0, 1\] is nan"),
        ({"b": b * [1, 1, np.inf]}, r"b\[2\] is inf"),
        ({"A": A[0]}, "A must be a matrix"),
        ({"b": b[:2]}, r"b has shape \(2,\), but A calls for \(3\)"),
        ({"A": np.zeros((0, 2)), "b": []}, "A is empty"),
        ({"A": [[1, 2], [3]]}, "rows of A differ"),
        ({"A": A * 1j}, "real numbers"),
        ({"b": ["1", "2", "3"]}, "real numbers"),
        ({"b": [1, None, 3]}, r"b\[1\] is nan"),
        ({"b": np.ma.masked_greater(b, 8)}, "masked"),
        ({"A": A * 1e-310}, "column 0 of A"),
        ({"A": np.broadcast_to(1.0, (10**9, 2))}, "at most 4096 rows"),
        ({"A": np.ones((3000, 20)), "b": np.ones(3000)}, "2048 rows at full width"),
        ({"A": np.ones((3, 9)), "board": "icebreaker"}, "256 rows and 8 columns"),
        ({"board": "arty"}, "board must be one of"),
        ({"norm": "L3"}, "norm must be one of linf, l1, l2"),
        ({"gap": 0}, "gap must be a positive"),
        ({"max_sweeps": 2.5}, "max_sweeps must be a whole"),
        ({"weights": [1, -1, 1]}, r"weights\[1\] is negative"),
        ({"x0": [1.0]}, "x0 has shape"),
        ({"step": 0.1}, "step applies only"),
        ({"method": "euler", "norm": "l1"}, "not for l1"),
        ({"method": "euler", "step": -1}, "step must be a positive"),
    ],
)
def test_bad_input_is_refused_before_a_device_is_opened(changes, message, monkeypatch):
    monkeypatch.delattr("fpgafit.solver.api.open_device")
    with pytest.raises(fpgafit.InputError, match=message):
        fpgafit.solve(**{"A": A, "b": b} | changes)


def test_a_p_beyond_the_datapath_names_the_limit():
    with pytest.raises(fpgafit.InputError, match="the most is"):
        fpgafit.solve(A, b * 1e12, method="euler", p=50.0, device="golden")


def test_a_closed_solver_says_so():
    with fpgafit.Solver(A, device="golden") as solver:
        pass
    with pytest.raises(fpgafit.DeviceError, match="closed"):
        solver.solve(b)


def test_the_solver_keeps_its_own_copy_of_a():
    matrix = A.copy()
    with fpgafit.Solver(matrix, device="golden") as solver:
        matrix[:] = 0
        assert solver.solve(b).objective == pytest.approx(5 / 7, rel=1e-3)


def test_parameters_are_checked():
    with pytest.raises(fpgafit.InputError, match="row_lanes"):
        SolverParams(64, 4, 256, 3, 2)
    with pytest.raises(fpgafit.InputError, match="power of two"):
        resized(PRESETS["ulx3s-85f"], lanes=12)
    assert resized(PRESETS["ulx3s-85f"], lanes=128).lanes == 128
