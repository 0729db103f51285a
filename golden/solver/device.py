"""The solver core at transaction level: registers in, frames of b in, replies out."""

import numpy as np

from fpgafit.golden.device import Device
from fpgafit.golden.registers import Image, Words
from fpgafit.golden.solver import euler, fast
from fpgafit.golden.solver.formats import GAP
from fpgafit.golden.solver.job import Job, Setup
from fpgafit.golden.solver.params import SolverParams
from fpgafit.golden.solver.registers import (
    Constants,
    Method,
    Norm,
    Status,
    matrix_index,
    register_map,
    unpack,
)


class SolverDevice(Device):
    """Gives the core's replies bit for bit, with a cycle count of zero."""

    def __init__(self, params: SolverParams, image: Image | None = None) -> None:
        super().__init__(register_map(params), image)
        self.params = params
        self._setup: Setup | None = None

    def written(self, name: str) -> None:
        super().written(name)
        self._setup = None

    def receive(self, frame: Words) -> None:
        fault = self._fault(len(frame))
        if fault:
            self[f"status.{fault}"] = 1
            words = [int(Status.REFUSED)]
        else:
            words = self._solve(frame)
        self.replies.append(np.array(words, np.int64).view(np.uint64))
        self["status.done"] = 1

    def _fault(self, length: int) -> str | None:
        rows = self["rows"]
        if rows == 0 or not self.params.holds(rows, self["columns"]):
            return "not_loaded"
        if length != rows:
            return "short_frame" if length < rows else "long_frame"
        return None

    def _solve(self, frame: Words) -> list[int]:
        setup = self._setup = self._setup or self._read_setup()
        job = Job(setup, frame.view(np.int32).astype(np.int64))
        try:
            status = (euler if setup.method is Method.EULER else fast).solve(job)
            job.answer()
        except OverflowError:
            status = Status.OVERFLOW
        job.finish(status)
        return job.words

    def _read_setup(self) -> Setup:
        params, rows, columns = self.params, self["rows"], self["columns"]
        words = self.windows["matrix"].reshape(params.limbs, -1)
        words = words[:, matrix_index(params, rows, columns)[:rows, :columns]]
        spare = 32 - params.operand_bits
        limbs = (words << np.uint32(spare)).view(np.int32) >> spare
        transform = unpack(self.windows["transform"]).reshape(2, -1, params.max_columns)
        return Setup(
            params=params,
            limbs=np.ascontiguousarray(limbs, np.float64),
            transform=transform[: 1 + self["mode.long_transform"], : self["unknowns"], :columns],
            constants=Constants(*unpack(self.windows["constants"]).tolist()),
            norm=Norm(self["mode.norm"]),
            method=Method(self["mode.method"]),
            trace=bool(self["mode.trace"]),
            gap=self["gap"] / GAP.one,
            max_sweeps=self["max_sweeps"],
        )
