"""The solver's Python API and driver."""

from fpgafit.solver.api import Solver, solve
from fpgafit.solver.fit import Fit, Run

__all__ = ["Fit", "Run", "Solver", "solve"]
