"""A transport that checks a solver core against its golden model, word for word."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpgafit.golden.device import Reply
from fpgafit.golden.registers import Words, as_words
from fpgafit.golden.solver.device import SolverDevice
from fpgafit.golden.solver.params import SolverParams
from fpgafit.golden.solver.registers import CYCLES_SHIFT


class SolverTwin:
    """Sends everything to the transport `core` and to the model; fails on a reply that differs."""

    def __init__(self, core: Any, params: SolverParams) -> None:
        self.core, self.model = core, SolverDevice(params)

    def write(self, address: int, words: Words) -> None:
        self.core.write(address, words)
        self.model.write(address, as_words(words))

    def read(self, address: int, count: int) -> Words:
        return as_words(self.core.read(address, count))

    def exchange(self, frames: Sequence[Words], replies: int) -> list[Reply]:
        answers: list[Reply] = self.core.exchange(frames, replies)
        for frame, answer in zip(frames, answers, strict=True):
            self.model.receive(as_words(frame))
            uncounted = answer.copy()
            uncounted[-1] %= np.uint64(1 << CYCLES_SHIFT)
            np.testing.assert_array_equal(uncounted, self.model.replies.popleft())
        return answers

    def wait(self, seconds: float) -> bool:
        return bool(self.core.wait(seconds))

    def close(self) -> None:
        self.core.close()
