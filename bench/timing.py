"""Answers with their times, and how CPU code is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fpgafit.golden.formats import Floats

PASSES = 3


@dataclass(frozen=True)
class Timing:
    """One contender's answers, each answer's latency, and the time per answer back to back."""

    name: str
    X: Floats
    latencies: Floats
    period: float

    @property
    def median(self) -> float:
        return float(np.median(self.latencies))


def time_each(name: str, solve: Callable[[Floats], Floats], B: Floats) -> Timing:
    """The CPU time of `solve` on each b: the least of a few passes over all of B."""
    answers, seconds = [], np.empty((PASSES, len(B)))
    for attempt, i in np.ndindex(seconds.shape):
        start = time.process_time()
        x = solve(B[i])
        seconds[attempt, i] = time.process_time() - start
        answers.append(x)
    latencies = seconds.min(axis=0)
    return Timing(name, np.array(answers[-len(B) :]), latencies, float(latencies.mean()))
