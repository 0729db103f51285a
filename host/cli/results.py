"""A fit as people use it: printed, as JSON and as a picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from typing import TYPE_CHECKING

import numpy as np

from fpgafit import plots
from fpgafit.boards.catalogue import BOARDS
from fpgafit.cli.design import Design
from fpgafit.cli.output import print_columns, print_json, printable
from fpgafit.golden.formats import Floats

if TYPE_CHECKING:
    from fpgafit.solver import Fit

CRITERIA = {
    "linf": ("Minimax", "worst error", np.inf),
    "l1": ("L1", "sum of |errors|", 1),
    "l2": ("Least-squares", "root sum of squares", 2),
}
_WORST_ROWS = 5
_ADVICE = {
    "sweep_limit": "the sweeps ran out; raise --max-sweeps or widen --gap",
    "precision_limit": "the core's precision ran out; try --center, fewer terms or a wider --gap",
    "overflow": "a value left the core's range; try --center",
}


@dataclass(frozen=True)
class Result:
    """A fit of `b`, the column called `target`."""

    design: Design
    target: str
    b: Floats
    norm: str
    fit: "Fit"

    def print_json(self) -> None:
        print_json({"terms": self.design.terms, **vars(self.fit)})

    def print_text(self) -> None:
        title = f"{CRITERIA[self.norm][0]} fit of {self.target} to {len(self.b):,} rows"
        print(printable(f"{title}: {self.fit.status}"), end="\n\n")
        coefficients = zip(self.design.terms, self._coefficients(), strict=True)
        for block in ([("term", " coefficient"), *coefficients], self._figures(), self._worst()):
            print_columns(block, indent="  ")
            print()
        if self.fit.history is not None:
            print_columns(self._trace(), indent="  ")

    def warnings(self) -> Iterator[str]:
        """What the user should know before trusting the coefficients."""
        if self.fit.rank < len(self.design.terms):
            yield (
                f"only {self.fit.rank} of the {len(self.design.terms)} terms are independent in "
                "this data, to float64 precision. The fit uses just those; for a "
                "polynomial, or inputs with a large offset, give --center"
            )
        if self.fit.status in _ADVICE:
            yield _ADVICE[self.fit.status]
        if self.fit.suggested_step is not None:
            yield f"the step is too long; --step {self.fit.suggested_step:.3g} is stable"

    def plot(self, path: str) -> None:
        table, inputs = self.design.table, self.design.inputs
        if len(inputs) == 1:
            x, x_label = table.numbers(inputs)[:, 0], table.names[inputs[0]]
        else:
            x, x_label = np.array(table.lines, dtype=float), "line of the file"
        history = self.fit.history
        with plots.figure(path, rows=2 if history is None else 3) as (top, middle, *bottom):
            plots.draw_fit(top, x, self.b, self.design.A @ self.fit.x)
            title = f"{CRITERIA[self.norm][0]} fit: {self.fit.status}"
            top.set(title=title, ylabel=printable(self.target))
            plots.draw_errors(middle, x, self._errors(self.fit.x))
            middle.set(xlabel=printable(x_label), ylabel=f"{self._weighted}fit − data")
            if history is not None:
                plots.draw_history(bottom[0], history["energy"], history["max_residual"])

    @property
    def _weighted(self) -> str:
        return "" if self.design.weights is None else "weighted "

    def _errors(self, x: Floats) -> Floats:
        weights = 1 if self.design.weights is None else self.design.weights
        return weights * (self.design.A @ x - self.b)

    def _objective(self, x: Floats) -> float:
        errors = self._errors(x)
        scale = np.abs(errors).max() or 1.0  # Keeps the squares in range.
        return float(scale * np.linalg.norm(errors / scale, CRITERIA[self.norm][2]))

    def _coefficients(self) -> list[str]:
        """With the fewest digits that still give the printed objective."""
        stated = f"{self.fit.objective:.6g}"
        for digits in range(6, 18):
            texts = [f"{value: .{digits}g}" for value in self.fit.x]
            objective = self._objective(np.array(texts, dtype=float))
            if f"{objective:.6g}" == stated:
                break
        return texts

    def _figures(self) -> Iterator[tuple[str, str]]:
        fit = self.fit
        yield self._weighted + CRITERIA[self.norm][1], f"{fit.objective:.6g}"
        if self.norm != "linf":
            yield self._weighted + "worst error", f"{np.abs(self._errors(fit.x)).max():.6g}"
        if fit.lower_bound > 0:
            bound = Context(prec=6, rounding=ROUND_FLOOR).create_decimal(fit.lower_bound)
            gap = max(fit.objective / fit.lower_bound - 1, 0)
            yield (
                "proven gap",
                f"{100 * gap:.2g}% (no fit can do better than {float(bound):.6g})",
            )
        else:
            exact = fit.status == "converged"
            yield "proven gap", "none: the fit is exact to rounding" if exact else "not proven"
        for name, value in (("p", fit.p), ("step", fit.step)):
            if value:
                yield name, f"{value:.6g}"
        yield "sweeps", f"{fit.sweeps:,}"
        if fit.cycles is not None:
            mhz = BOARDS[fit.board].clock_mhz["solver"]
            time = f"{fit.cycles / mhz:,.1f} us on the {fit.board} at {mhz:g} MHz"
            yield "cycles", f"{fit.cycles:,} ({time}, without the link)"

    def _worst(self) -> Iterator[tuple[str, ...]]:
        errors, fitted = self._errors(self.fit.x), self.design.A @ self.fit.x
        yield "worst rows", f" {self.target}", " fit", f" {self._weighted}error"
        for row in np.argsort(-np.abs(errors), kind="stable")[:_WORST_ROWS]:
            values = f"{self.b[row]: .10g}", f"{fitted[row]: .10g}", f"{errors[row]:+.6g}"
            yield f"line {self.design.table.lines[row]}", *values

    def _trace(self) -> Iterator[tuple[str, ...]]:
        """The history, at sweeps that are evenly spaced on a log scale."""
        history = self.fit.history
        assert history is not None
        yield "sweep", "energy", "max|r|"
        for i in np.unique(np.geomspace(1, max(len(history), 1), 12).round().astype(int))[
            : len(history)
        ]:
            yield str(i), *(f"{history[field][i - 1]:.6g}" for field in ("energy", "max_residual"))
