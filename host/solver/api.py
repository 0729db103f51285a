"""`solve` and `Solver`: send problems to a solver core, and check what comes back."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fpgafit import checks
from fpgafit.boards.presets.solver import PRESETS
from fpgafit.devices import Transport, attached_board, load, open_device, read_register
from fpgafit.golden.errors import DeviceError
from fpgafit.golden.formats import Floats
from fpgafit.golden.registers import as_words
from fpgafit.golden.solver.params import SAMPLE
from fpgafit.golden.solver.registers import (
    DEFAULT_GAP,
    DEFAULT_SWEEPS,
    Norm,
    Status,
    register_map,
)
from fpgafit.solver import accurate, euler
from fpgafit.solver.checks import board_for, row_weights, sweep_limit
from fpgafit.solver.fit import Fit, Run
from fpgafit.solver.prepare import as_given, constants_block, prepare
from fpgafit.solver.reply import Answer, decode

_B_ERROR = 0.5 + 2.0**-18  # Rounding b to whole LSBs, and the float64 division before it.
_FILL = 1 + 2.0**-30  # Keeps the largest entry of b inside a sample.
_HISTORY = np.dtype([("energy", np.float64), ("max_residual", np.float64)])
_MAX_JOBS = 4
_HEADROOM = 16.0  # With b this far below full scale, a least-squares step cannot overflow r.
_ROUNDING = 4 * np.finfo(np.float64).eps


def solve(
    A: ArrayLike,
    b: ArrayLike,
    norm: str = "linf",
    gap: float = DEFAULT_GAP,
    board: str | None = None,
    device: str | Transport = "sim",
    *,
    x0: ArrayLike | None = None,
    **options: Any,
) -> Fit:
    """Minimise ‖A·x - b‖ on a solver core. The arguments and `options` are `Solver`'s."""
    rows, columns = checks.shaped("A", A, (None, None)).shape
    board_for(rows, columns, None)
    b = checks.real_array("b", b, (rows,))
    if x0 is not None:
        x0 = checks.real_array("x0", x0, (columns,))
    with Solver(A, norm, gap, board, device, **options) as solver:
        return solver.solve(b, x0)


class Solver:
    """A solver core with A loaded into it.

    `norm` is "linf", "l1" or "l2". `gap` is the relative distance from the optimum to prove.
    `board` names a preset; None takes the one on the serial port, or the smallest that holds A.
    `device` is "sim", "golden" or a serial port. `weights` multiply the rows' residuals.

    `method="euler"` runs the published iteration with a fixed `p` and `step`, until F falls by less
    than `stop_decrease` (0: never; None: when the gradient is lost in rounding). `trace` records
    every sweep in `fit.history`.
    """

    def __init__(
        self,
        A: ArrayLike,
        norm: str = "linf",
        gap: float = DEFAULT_GAP,
        board: str | None = None,
        device: str | Transport = "sim",
        *,
        weights: ArrayLike | None = None,
        method: str = "fast",
        max_sweeps: int | None = None,
        p: float | None = None,
        step: float | None = None,
        stop_decrease: float | None = None,
        trace: bool = False,
    ) -> None:
        self._norm = checks.choice("norm", norm, Norm)
        self._gap = checks.positive("gap", gap)
        self._schedule = euler.schedule(method, self._norm, p, step, stop_decrease)
        if max_sweeps is None:
            max_sweeps = euler.DEFAULT_STEPS if self._schedule else DEFAULT_SWEEPS
        max_sweeps = sweep_limit(max_sweeps)
        self._trace = bool(trace)

        rows, columns = checks.shaped("A", A, (None, None)).shape
        board_for(rows, columns, board)
        self._A = checks.real_array("A", A, (rows, columns))
        self._weights = row_weights(weights, rows)
        self.board = board_for(rows, columns, board or attached_board(device, "solver"))

        params, weighted = PRESETS[self.board], self._A * self._weights[:, None]
        self._registers = register_map(params)
        self._matrix = (
            as_given(params, weighted) if self._schedule else prepare(params, weighted, _B_ERROR)
        )
        self._counts_cycles, self._opened_here = device != "golden", isinstance(device, str)
        self._transport: Transport | None = open_device(device, "solver", params)
        try:
            load(self._transport, self._matrix.image(self._norm, gap, max_sweeps, self._trace))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the device. A transport that was open already is left open."""
        transport, self._transport = self._transport, None
        if transport and self._opened_here:
            transport.close()

    def solve(self, b: ArrayLike, x0: ArrayLike | None = None) -> Fit:
        """Fit one right-hand side, starting from `x0` if it is given.

        If b is too large beside its residual for 32 bits, the core is run again on the residual.
        """
        rows, columns = self._A.shape
        b = checks.real_array("b", b, (rows,))
        start = np.zeros(columns) if x0 is None else checks.real_array("x0", x0, (columns,))
        (fit,) = self._run(b[None], start)
        for _ in range(0 if self._schedule else _MAX_JOBS - 1):
            if fit.status not in ("precision_limit", "overflow"):
                break
            overflowed = fit.status == "overflow"
            left, sent = (
                np.abs(self._residuals(x, b) * self._weights).max() for x in (fit.x, start)
            )
            if not overflowed and left > sent / 16:
                break
            start = start if overflowed else fit.x
            (again,) = self._run(b[None], start, _HEADROOM if overflowed else 1.0)
            fit = _joined(fit, again)
        return fit

    def stream(self, B: ArrayLike) -> Run:
        """Fit each row of B, sent back to back. Every answer is the core's alone."""
        rows, columns = self._A.shape
        B = checks.real_array("B", B, (None, rows))
        self._open().write(*self._registers.setting("control", clear=1))
        fits = self._run(B, np.zeros(columns))
        cycles = read_register(self._open(), self._registers, "busy_cycles")["busy_cycles"]
        return Run(fits, cycles if self._counts_cycles else None)

    def _open(self) -> Transport:
        if self._transport is None:
            raise DeviceError("this solver is closed")
        return self._transport

    def _run(self, B: Floats, start: Floats, headroom: float = 1.0) -> list[Fit]:
        """One job for each row of B, on what `start` leaves of it."""
        transport = self._open()
        for size in np.abs(B * self._weights).max(axis=1):
            checks.workable("b", size)
        targets = -self._residuals(start, B.T).T if start.any() else B
        targets = targets * self._weights
        scales = np.abs(targets).max(axis=1) * _FILL * headroom
        scales[scales == 0] = 1.0
        plan = None
        if self._schedule:
            plan = euler.plan(self._schedule, self._matrix, self._norm, float(scales.max()))
            scales[:] = plan.full_scale
            transport.write(*constants_block(self._registers, plan.constants))
        frames = [as_words(words) for words in SAMPLE.encode(targets / scales[:, None])]
        try:
            replies = transport.exchange(frames, len(frames))
        except BaseException:
            self.close()  # Replies that are still to come would answer the wrong b.
            raise
        return [
            self._fit(decode(reply, self._matrix, scale), b, start, plan)
            for reply, scale, b in zip(replies, scales, B, strict=True)
        ]

    def _residuals(self, x: Floats, b: Floats) -> Floats:
        """A·x - b, for a vector b or for each of its columns."""
        return accurate.product(self._A, x[:, None], b.reshape(len(b), -1)).reshape(b.shape)

    def _fit(self, answer: Answer, b: Floats, start: Floats, plan: euler.Plan | None) -> Fit:
        """Measure an answer against the caller's data; `converged` rests on that alone."""
        x = start + answer.x
        residuals = self._residuals(x, b)
        errors = np.abs(residuals * self._weights)
        objective = _objective(errors, self._norm)
        per_row = _objective(np.ones_like(b), self._norm)
        bound = min(answer.bound * per_row, objective) if self._matrix.complete else 0.0
        status = answer.status
        if plan is None and status is not Status.OVERFLOW:
            terms = (np.abs(self._A) @ np.abs(x) + np.abs(b)) * self._weights
            if objective <= (1 + self._gap) * bound or errors.max() <= _ROUNDING * terms.max():
                status = Status.CONVERGED
            elif status is Status.CONVERGED:
                status = Status.PRECISION_LIMIT

        history = None
        if self._trace:
            energy, worst = answer.trace.T
            energy = energy + plan.energy_offset if plan else energy * per_row
            history = np.rec.fromarrays([energy, worst], dtype=_HISTORY)
        return Fit(
            x=x,
            residuals=residuals,
            rank=self._matrix.rank,
            objective=objective,
            lower_bound=bound,
            status=status.name.lower(),
            sweeps=answer.sweeps,
            cycles=answer.cycles if self._counts_cycles else None,
            board=self.board,
            history=history,
            p=plan.p if plan else None,
            step=plan.step if plan else None,
            suggested_step=plan.stable_step if plan and status is Status.DIVERGED else None,
        )


def _objective(errors: Floats, norm: Norm) -> float:
    if norm is Norm.L2:
        return math.hypot(*errors)
    return float(errors.max() if norm is Norm.LINF else errors.sum())


def _joined(first: Fit, second: Fit) -> Fit:
    """The better of two jobs on one problem, with the work of both."""
    better = (
        second if second.status == "converged" or second.objective <= first.objective else first
    )
    history = better.history
    if first.history is not None and second.history is not None:
        history = np.concatenate([first.history, second.history]).view(np.recarray)
    return replace(
        better,
        sweeps=first.sweeps + second.sweeps,
        cycles=None if first.cycles is None else first.cycles + (second.cycles or 0),
        history=history,
    )
