"""A transport that checks a solver core against its golden model, word for word."""

from collections.abc import Sequence

import numpy as np

from fpgafit.devices import Transport, open_device
from fpgafit.golden.device import Reply
from fpgafit.golden.registers import Words
from fpgafit.golden.solver.params import SolverParams
from fpgafit.golden.solver.registers import CYCLES_SHIFT


class SolverTwin:
    """Sends everything to both `core` and the model, and fails on the first reply that differs."""

    def __init__(self, core: Transport, params: SolverParams) -> None:
        self.core, self.model = core, open_device("golden", "solver", params)

    def write(self, address: int, words: Words) -> None:
        self.core.write(address, words)
        self.model.write(address, words)

    def read(self, address: int, count: int) -> Words:
        return self.core.read(address, count)

    def exchange(self, frames: Sequence[Words], replies: int) -> list[Reply]:
        answers = self.core.exchange(frames, replies)
        for answer, expected in zip(answers, self.model.exchange(frames, replies), strict=True):
            uncounted = answer.copy()
            uncounted[-1] %= np.uint64(1 << CYCLES_SHIFT)
            np.testing.assert_array_equal(uncounted, expected)
        return answers

    def wait(self, seconds: float) -> bool:
        return self.core.wait(seconds)

    def close(self) -> None:
        """The core is left open, for the next problem."""
