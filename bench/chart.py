"""The picture of the solver's speed."""

from pathlib import Path

import numpy as np

from bench.solver import Outcome
from bench.timing import Timing
from fpgafit import plots


def draw(outcomes: list[Outcome], path: Path) -> None:
    """One line of dots for each case: the median latency of the core and of its peers."""
    series: dict[str, tuple[str, list[Timing | None]]] = {
        "fpgafit (simulated cycles)": ("o", [outcome.ours for outcome in outcomes]),
        "C code": ("s", [outcome.native for outcome in outcomes]),
        "best library": ("^", [outcome.library for outcome in outcomes]),
    }
    with plots.figure(path) as (axes,):
        for label, (marker, timings) in series.items():
            times = [np.nan if timing is None else 1e6 * timing.median for timing in timings]
            axes.plot(times, range(len(times)), marker, label=label)
        axes.set_yticks(range(len(outcomes)), [outcome.case.name for outcome in outcomes])
        axes.set(xscale="log", xlabel="median µs for one solve (left is faster)")
        axes.invert_yaxis()
        axes.legend(loc="lower center", bbox_to_anchor=(0.4, 1), ncols=3, frameon=False)
