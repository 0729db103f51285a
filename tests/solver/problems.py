"""Seeded fitting problems, and an independent judge of their optimum."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array

NORMS = ("linf", "l1", "l2")
BASES = ("gaussian", "polynomial", "fir", "conditioned", "leverage")
NOISES = ("uniform", "gaussian", "heavy")


@dataclass
class Problem:
    A: np.ndarray
    b: np.ndarray
    norm: str
    label: str


def basis(rng, kind, rows, columns, condition=1e10):
    if kind == "polynomial":
        if columns > 12:
            return np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, rows), columns - 1)
        return np.vander(np.linspace(0, 1, rows), columns, increasing=True)
    if kind == "fir":
        half = rows // 2
        edge = min(0.1, 1.5 / columns)
        bands = np.r_[np.linspace(0, 0.4, half), np.linspace(0.4 + edge, 1, rows - half)]
        return np.cos(np.pi * np.outer(bands, np.arange(columns)))
    A = rng.normal(size=(rows, columns))
    if kind == "conditioned":
        turn = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
        return A * np.geomspace(1, 1 / condition, columns) @ turn
    if kind == "leverage":
        return A * np.abs(rng.standard_t(2, size=(rows, 1)))
    return A * 10.0 ** rng.uniform(-3, 3, columns)


def noise(rng, kind, rows):
    if kind == "uniform":
        return rng.uniform(-1, 1, rows)
    return rng.normal(size=rows) if kind == "gaussian" else rng.standard_t(1.5, size=rows)


def random_problem(seed, params, full=False):
    """Any size up to the capacity of `params`, or exactly at it."""
    rng = np.random.default_rng(seed)
    if full:
        columns = params.max_columns if seed % 2 else params.max_entries // params.max_rows
        rows = min(params.max_rows, params.max_entries // columns)
    else:
        columns = int(rng.integers(1, params.max_columns + 1))
        most = max(m for m in (params.max_rows, params.max_rows // 2) if params.holds(m, columns))
        rows = round(np.exp(rng.uniform(np.log(2 * columns + 2), np.log(most))))
    kind, disturbance = rng.choice(BASES), rng.choice(NOISES)
    A = basis(rng, kind, rows, columns, 10 ** rng.uniform(0, 10))
    if kind == "fir" and rng.random() < 0.5:
        b, disturbance = (np.arange(rows) < rows // 2).astype(float), "ideal"
    else:
        trend = A @ (rng.normal(size=columns) / np.abs(A).max(axis=0))
        b = trend + noise(rng, disturbance, rows) * 10 ** rng.uniform(-5, 1)
    norm = NORMS[seed % 3]
    return Problem(A, b, norm, f"seed {seed}: {norm} {rows}x{columns} {kind} {disturbance}")


def orthonormal(A):
    """A basis of A's range, by Gram-Schmidt twice over in extended precision."""
    kept = []
    for column in A.T.astype(np.longdouble):
        size = np.sqrt(column @ column)
        for _ in range(2):
            for q in kept:
                column = column - q * (q @ column)
        if np.sqrt(column @ column) > 1e-13 * size:
            kept.append(column / np.sqrt(column @ column))
    return np.array(kept, np.longdouble).reshape(-1, len(A)).T


def optimum(A, b, norm):
    """By HiGHS on the dual problem, given an orthonormal basis and a rescaled residual."""
    Q, r = orthonormal(A), b.astype(np.longdouble)
    for _ in range(2):
        r = r - Q @ (Q.T @ r)
    Q, r = Q.astype(float) * np.sqrt(len(r)), r.astype(float)
    if norm == "l2" or not r.any():
        return float(np.linalg.norm(r))
    scale, zeros = np.abs(r).mean(), np.zeros(Q.shape[1])
    if norm == "l1":
        result = linprog(-r / scale, A_eq=csr_array(Q.T), b_eq=zeros, bounds=(-1, 1))
    else:
        sums = csr_array(np.vstack([np.hstack([Q.T, -Q.T]), np.ones(2 * len(r))]))
        result = linprog(np.r_[-r, r] / scale, A_eq=sums, b_eq=np.r_[zeros, 1])
    assert result.status == 0, result.message
    return -result.fun * scale


def assert_optimal(fit, best, gap=1e-3, label=""):
    assert fit.status == "converged", f"{label}: {fit}"
    assert fit.lower_bound <= best * (1 + 1e-7), label
    assert best * (1 - 1e-7) <= fit.objective <= best * (1 + gap), label
    assert fit.objective <= (1 + gap) * fit.lower_bound, label


WORKED_A, WORKED_B = np.array([[1.0, 1], [2, 3], [4, 1]]), np.array([4.0, 7, 9])


def varied_jobs(params, count, first_seed=0, full=False):
    """Problems with options that take every method and criterion in turn."""
    for seed in range(first_seed, first_seed + count):
        problem = random_problem(seed, params, full)
        options = {"norm": problem.norm, "trace": seed % 7 == 6}
        if seed % 5 == 4:
            norm = "linf" if seed % 2 else "l2"
            options = {"norm": norm, "method": "euler", "max_sweeps": 12, "trace": True}
        yield problem.A, problem.b, options
