"""Runs every CPU peer that can solve a case, and checks answers against the optimum."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from bench import libraries, native
from bench.problems import GAP, Case
from bench.timing import Timing, time_each
from fpgafit.golden.formats import Floats

_ORDERS = {"linf": np.inf, "l1": 1, "l2": 2}


def time_peers(case: Case, A: Floats, B: Floats) -> list[Timing]:
    """Every set-up of every peer. Factoring A, and undoing that, is left out of their times."""
    if case.kind == "Euler":
        return [native.euler(A, B)]
    if case.norm == "l2":
        return [libraries.numpy_least_squares(A, B)]
    Q, R = _factor(A)
    setups = [
        ("HiGHS", libraries.highs_primal(Q, case.norm)),
        ("HiGHS", libraries.highs_dual(Q, case.norm)),
        ("HiGHS", libraries.highs_dual(Q, case.norm, strategy=4)),
        ("HiGHS", libraries.from_least_squares(libraries.highs_dual(Q, case.norm), Q)),
        ("Clarabel", libraries.from_least_squares(libraries.clarabel_interior(Q, case.norm), Q)),
    ]
    timings = [time_each(name, solve, B) for name, solve in setups]
    if case.norm == "linf":
        timings += [native.exchange(Q, B, warm) for warm in (False, True)]
    return [replace(timing, X=solve_triangular(R, timing.X.T).T) for timing in timings]


def make_judge(case: Case, A: Floats, B: Floats) -> Callable[[Floats], int]:
    """A function that counts the wrong answers among the rows of X."""
    if case.kind == "Euler":
        iterates = native.euler(A, B).X
        return lambda X: int(np.sum(~(np.abs(X - iterates).max(axis=1) <= GAP)))

    def objectives(basis: Floats, X: Floats) -> Floats:
        return np.linalg.norm(X @ basis.T - B, _ORDERS[case.norm], axis=1)

    Q, _ = _factor(A)
    if case.norm == "l2":
        optima = objectives(Q, B @ Q / len(Q))
    else:
        exact = libraries.from_least_squares(libraries.highs_dual(Q, case.norm), Q)
        optima = objectives(Q, np.array([exact(b) for b in B]))
    return lambda X: int(np.sum(~(objectives(A, X) <= (1 + GAP) * optima)))


def _factor(A: Floats) -> tuple[Floats, Floats]:
    Q, R = np.linalg.qr(A)
    return Q * np.sqrt(len(A)), R / np.sqrt(len(A))
