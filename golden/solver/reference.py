"""The published iterations in float64, which the fixed-point Euler modes are checked against."""

from typing import NamedTuple

import numpy as np

from fpgafit.golden.formats import Floats


class Trajectory(NamedTuple):
    """Row k is the state after k steps."""

    x: Floats
    energy: Floats


def minimax_network(A: Floats, b: Floats, p: float, step: float, steps: int) -> Trajectory:
    """Euler steps of dx/dt = -∇F, where F = ln Σ exp(p·r²/2) / p (Ye Zhongquan, 2000)."""
    points, energies = np.zeros((steps + 1, A.shape[1])), np.zeros(steps + 1)
    x = points[0]
    for k in range(steps + 1):
        r = A @ x - b
        exponents = p * r * r / 2
        weights = np.exp(exponents - exponents.max())
        points[k], energies[k] = x, (exponents.max() + np.log(weights.sum())) / p
        x = x - step * A.T @ (weights * r) / weights.sum()
    return Trajectory(points, energies)


def gradient_descent(A: Floats, b: Floats, step: float, steps: int) -> Trajectory:
    """Steps down F = ½‖A·x - b‖²."""
    points, energies = np.zeros((steps + 1, A.shape[1])), np.zeros(steps + 1)
    x = points[0]
    for k in range(steps + 1):
        r = A @ x - b
        points[k], energies[k] = x, r @ r / 2
        x = x - step * A.T @ r
    return Trajectory(points, energies)
