"""The solver's benchmark cases, and seeded synthetic problems for them."""

from dataclasses import dataclass

import numpy as np

from fpgafit.golden.formats import Floats

GAP = 1e-3
EULER_P, EULER_STEP, EULER_SWEEPS = 4.0, 0.01, 200


@dataclass(frozen=True)
class Case:
    """A kind of problem: one matrix, and `count` right-hand sides."""

    rows: int
    columns: int
    kind: str = "Gaussian"
    norm: str = "linf"
    board: str = "ulx3s-85f"
    count: int = 40

    @property
    def size(self) -> str:
        return f"{self.rows}×{self.columns}"

    @property
    def name(self) -> str:
        criterion = {"linf": "minimax", "l1": "L1", "l2": "least squares"}[self.norm]
        details = [self.kind] * (self.kind != "Gaussian") + [self.board] * (
            self.board != Case.board
        )
        return ", ".join([f"{criterion} {self.size}", *details])


SMALL, MEDIUM, LARGE = Case(64, 4, count=100), Case(256, 8, count=100), Case(1024, 16)
CASES = [
    SMALL,
    MEDIUM,
    LARGE,
    Case(37, 3),
    Case(700, 11),
    Case(256, 8, "polynomial"),
    Case(512, 16, "FIR"),
    Case(256, 8, "drifting"),
    Case(1024, 16, "drifting"),
    Case(256, 8, norm="l1"),
    Case(1024, 16, norm="l1", count=20),
    Case(256, 8, norm="l2"),
    Case(1024, 16, norm="l2"),
    Case(256, 8, "Euler", count=10),
    Case(64, 4, board="icebreaker"),
    Case(256, 8, board="icebreaker"),
]


def make_problems(case: Case, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A, and B with one right-hand side in each row."""
    m, n, count = case.rows, case.columns, case.count
    noise = rng.uniform(-1, 1, (count, m))
    if case.kind == "polynomial":  # Gently curved sensors, read with a little noise.
        t = np.linspace(0, 1, m)
        return np.vander(t, n, increasing=True), np.exp(
            rng.uniform(1, 2, (count, 1)) * t
        ) + noise / 100
    if case.kind == "FIR":  # Low-pass filters whose pass bands have different slopes.
        f = np.concatenate([np.linspace(0, 0.2, m // 2), np.linspace(0.26, 0.5, m - m // 2)])
        wanted = (f <= 0.2) * (1 + rng.uniform(-2, 2, (count, 1)) * f)
        return np.cos(2 * np.pi * np.outer(f, np.arange(n))), wanted
    A, X = rng.normal(size=(m, n)), rng.normal(size=(count, n))
    if case.kind == "drifting":  # Each b is the last plus 1% of fresh signal and noise.
        return A, X[0] @ A.T + noise[0] + np.cumsum(X @ A.T + noise, axis=0) / 100
    return A, X @ A.T + noise
