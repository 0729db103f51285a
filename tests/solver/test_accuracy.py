"""The golden model, judged by HiGHS and by float64."""

import numpy as np
import pytest

import fpgafit
from fpgafit.boards.presets.solver import PRESETS
from tests.solver.problems import (
    NORMS,
    WORKED_A,
    WORKED_B,
    assert_optimal,
    basis,
    noise,
    optimum,
    random_problem,
)

rng = np.random.default_rng(0)
A, b = rng.normal(size=(30, 3)), rng.normal(size=30)
every_norm = pytest.mark.parametrize("norm", NORMS)
every_board = pytest.mark.parametrize("board", PRESETS)


def solve(*problem, **options):
    return fpgafit.solve(*problem, device="golden", **options)


@every_board
@pytest.mark.parametrize(
    "seeds", [range(45), pytest.param(range(45, 400), marks=pytest.mark.regress)], ids=str
)
def test_random_problems(board, seeds):
    for seed in seeds:
        problem = random_problem(seed, PRESETS[board], full=seed % 40 == 39)
        fit = solve(problem.A, problem.b, problem.norm, board=board)
        assert_optimal(fit, optimum(problem.A, problem.b, problem.norm), label=problem.label)


def test_worked_example():
    fit = solve(WORKED_A, WORKED_B)
    assert_optimal(fit, 5 / 7)
    assert fit.x == pytest.approx([15 / 7, 8 / 7], abs=2e-3)
    assert fit.residuals == pytest.approx(WORKED_A @ fit.x - WORKED_B)
    assert (fit.rank, fit.board, fit.cycles) == (2, "icebreaker", None)


@every_norm
@pytest.mark.parametrize(
    ("A", "b", "rank"),
    [
        pytest.param(np.c_[A, 0.1 * A[:, 0] + A[:, 1]], b, 3, id="dependent column"),
        pytest.param(A * [1, 0, 1], b, 2, id="zero column"),
        pytest.param(A * 0, b, 0, id="zero matrix"),
        pytest.param(np.r_[A, A, A], np.r_[b, b, b], 3, id="repeated rows"),
        pytest.param(A * 1e-12, b * 1e12, 3, id="tiny A"),
        pytest.param(A * 1e12, b * 1e-12, 3, id="tiny b"),
        pytest.param(A, A @ [1, 2, 3] + 1e-10 * b, 3, id="nearly exact"),
        pytest.param(A, 1e-6 * b + 1e3 * (np.arange(30) == 4), 3, id="one outlier"),
    ],
)
def test_awkward_input_is_ordinary(A, b, rank, norm):
    fit = solve(A, b, norm)
    assert_optimal(fit, optimum(A, b, norm))
    assert fit.rank == rank


@every_norm
@pytest.mark.parametrize(
    ("A", "b"), [(A, 0 * b), (A, A @ [1, 2, 3]), (A[:3], b[:3]), (A[:2], b[:2]), ([[2]], [3])]
)
def test_exact_fits(A, b, norm):
    fit = solve(A, b, norm)
    assert fit.status == "converged"
    assert fit.lower_bound <= fit.objective <= 1e-14 * np.abs(b).sum()


def test_least_squares_coefficients_match_float64():
    assert solve(A, b, "l2").x == pytest.approx(np.linalg.lstsq(A, b)[0], rel=1e-5)


@every_norm
def test_weights_scale_the_rows(norm):
    weights = np.r_[0, np.geomspace(0.01, 100, 29)]
    fit = solve(A, b, norm, weights=weights)
    assert_optimal(fit, optimum(A * weights[:, None], b * weights, norm))
    assert fit.residuals == pytest.approx(A @ fit.x - b)


@every_norm
@pytest.mark.parametrize("gap", [0.5, 1e-2, 1e-4])
def test_other_gaps(norm, gap):
    assert_optimal(solve(A, b, norm, gap), optimum(A, b, norm), gap)


@every_norm
def test_a_gap_that_cannot_be_proven_is_given_up_early(norm):
    fit, best = solve(A, b, norm, gap=1e-9), optimum(A, b, norm)
    assert (fit.status, fit.sweeps < 1000) == ("precision_limit", True)
    assert best * (1 - 2e-4) < fit.lower_bound <= best <= fit.objective * (1 + 1e-12)


@every_norm
@pytest.mark.parametrize("terms", range(6, 13))
def test_no_bound_is_claimed_when_a_weak_direction_is_left_out(norm, terms):
    fit = solve(np.vander(np.arange(1990.0, 2020), terms), b, norm)
    assert (fit.rank < terms, fit.status, fit.lower_bound) == (True, "precision_limit", 0)


@every_board
def test_the_sweep_limit_returns_the_best_so_far(board):
    fits = [solve(A, b, "l1", board=board, max_sweeps=limit) for limit in range(1, 12)]
    assert [(fit.status, fit.sweeps) for fit in fits] == [("sweep_limit", k) for k in range(1, 12)]
    assert np.all(np.diff([fit.objective for fit in fits]) <= 1e-6)
    assert fits[-1].lower_bound <= optimum(A, b, "l1") < fits[-1].objective


@every_board
@every_norm
@pytest.mark.parametrize("weak", [False, True], ids=["b in strong directions", "in all"])
def test_the_core_alone_copes_with_a_large_b_and_a_poor_condition(board, norm, weak):
    rng, params = np.random.default_rng(1), PRESETS[board]
    rows, columns = min(params.max_rows, 512), min(params.max_columns, 16)
    A = basis(rng, "conditioned", rows, columns, 1e6)
    trends = (np.linalg.qr(A)[0] if weak else A) @ rng.normal(size=(columns, 3))
    B = (2**18 * trends / np.abs(trends).max(axis=0)).T + noise(rng, "uniform", (3, rows))
    with fpgafit.Solver(A, norm, board=board, device="golden") as solver:
        for fit, b in zip(solver.stream(B).fits, B, strict=True):
            assert_optimal(fit, optimum(A, b, norm))


@every_norm
def test_a_stream_says_where_precision_runs_out(norm):
    big = A @ [1e7, 2e7, 3e7] + b
    with fpgafit.Solver(A, norm, device="golden") as solver:
        (alone,), refined = solver.stream([big]).fits, solver.solve(big)
    best = optimum(A, big, norm)
    assert (alone.status, alone.lower_bound <= best) == ("precision_limit", True)
    assert_optimal(refined, best)
