"""The flatness of a plate as its minimum zone: the closest two parallel planes that hold it.

Run `python examples/flatness.py [PICTURE]`. The measured points are synthetic.

A fit of z to x and y measures along z, but flatness is measured normal to the plane. So the
points are turned until the fitted plane is level, and fitted again.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import fpgafit
from fpgafit import plots

Array = NDArray[np.float64]


def measure_plate() -> Array:
    """A twisted 200 × 120 mm plate with a raised corner, probed while clamped at a slant."""
    x, y = (
        axis.ravel() for axis in np.meshgrid(np.linspace(-100, 100, 15), np.linspace(-60, 60, 9))
    )
    z = 2e-7 * x * y + 0.012 * np.exp(-((x - 100) ** 2 + (y - 45) ** 2) / 900)
    z += np.random.default_rng(1).uniform(-3e-4, 3e-4, x.size)
    return np.column_stack([x, y, z]) @ frame_around(np.array([0.3, -0.2, 1.0]))


def frame_around(normal: Array) -> Array:
    """Three orthonormal rows, the last along `normal`."""
    w = normal / np.linalg.norm(normal)
    u = np.cross([0, 1, 0], w)
    u /= np.linalg.norm(u)
    return np.array([u, np.cross(w, u), w])


def level(points: Array, norm: str) -> Array:
    """The points in the frame of their best plane, so that the last column is height above it."""
    for _ in range(3):
        A = np.column_stack([np.ones(len(points)), points[:, :2]])
        height, slope_x, slope_y = fpgafit.solve(A, points[:, 2], norm=norm).x
        points = (points - [0, 0, height]) @ frame_around(np.array([-slope_x, -slope_y, 1])).T
    return points


plate = measure_plate()
levelled = {"minimum zone": level(plate, "linf"), "least squares": level(plate, "l2")}

with plots.figure(sys.argv[1] if sys.argv[1:] else "flatness.png", rows=2) as (plan, side):
    for color, (name, points) in zip(("C0", "C1"), levelled.items(), strict=True):
        heights = 1000 * points[:, 2]
        print(f"{name}: flatness {np.ptp(heights):.3f} um")
        side.plot(points[:, 0], heights, ".", color=color, label=name)
        side.hlines([heights.min(), heights.max()], -100, 100, color=color, linewidth=1)
    side.set(xlabel="x, mm", ylabel="height above the plane, µm")
    side.legend()
    x, y, z = levelled["minimum zone"].T
    plan.figure.colorbar(plan.tricontourf(x, y, 1000 * z, 12, cmap="RdBu_r"), label="µm")
    plan.set(title="A plate's height above its minimum-zone plane", ylabel="y, mm")
