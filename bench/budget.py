"""Where a minimax solve's cycles go: the golden model's passes, beside the simulated total."""

from collections import Counter
from typing import Any
from unittest.mock import patch

import numpy as np

import fpgafit
from bench.problems import GAP, LARGE, MEDIUM, SMALL, Case, make_problems
from bench.report import Section
from fpgafit.boards.presets.solver import PRESETS
from fpgafit.golden.formats import Floats, Ints
from fpgafit.golden.solver.formats import HOT_ROWS, SCAN_BEATS, SIZE, Scope
from fpgafit.golden.solver.shortlist import Shortlists
from fpgafit.golden.solver.sweep import Sweeper
from fpgafit.hdl.solver.exchange.unit import pivot_cycles

CASES = (SMALL, MEDIUM, LARGE)


def run(rng: np.random.Generator) -> Section:
    columns = [budget(case, rng) for case in CASES]
    rows = [[item, *(f"{column[item]:,.0f}" for column in columns)] for item in columns[0]]
    note = (
        f"Means on `{Case.board}`, one solve at a time. The passes are counted in the golden "
        "model, and the rest is what they leave of the simulated total."
    )
    return Section("Where a minimax solve's cycles go", note, ["", *(c.size for c in CASES)], rows)


def budget(case: Case, rng: np.random.Generator) -> dict[str, float]:
    params, (A, B) = PRESETS[case.board], make_problems(case, rng)
    with fpgafit.Solver(A, gap=GAP, board=case.board, device="sim") as solver:
        runs = [solver.stream(b[None]) for b in B]
    total = float(np.mean([run.cycles or 0 for run in runs]))
    pivots = float(np.mean([run.fits[0].sweeps for run in runs]))
    folds, period = params.folds(case.columns), pivot_cycles(params, case.columns)
    groups = _count_groups(case, A, B)
    passes = {
        name: folds * groups[key] / len(B)
        for name, key in (
            ("The least-squares step's passes", "step"),
            ("Pricing the lists", Scope.LISTED.name),
            ("Pricing every row", Scope.ALL.name),
        )
    }
    spent = {"b arrives (hidden when streaming)": case.rows, "Pivots": pivots * period, **passes}
    beats = (HOT_ROWS + 1) * folds + case.columns + SCAN_BEATS
    multiplying = folds * params.groups(case.rows) + pivots * beats + sum(passes.values())
    return spent | {
        "The rest: step unit, certificate and pipeline drains": total - sum(spent.values()),
        "**In all**": total,
        "Pivots made": pivots,
        "Cycles in each": period,
        "Cycles in which the array is in use, %": 100 * multiplying / total,
    }


def _count_groups(case: Case, A: Floats, B: Floats) -> Counter[str]:
    """How many groups of rows each kind of pass visits."""
    groups, visit, move = Counter[str](), Shortlists.visit, Sweeper.move
    every = PRESETS[case.board].groups(case.rows)

    def count_visit(lists: Shortlists, scope: Scope, sizes: Ints, cut: int) -> int:
        if cut <= SIZE.most:  # The first list is made by the step's own pass.
            groups[scope.name] += every if scope is Scope.ALL else len(lists.listed)
        return visit(lists, scope, sizes, cut)

    def count_move(*arguments: Any) -> None:
        groups["step"] += every
        move(*arguments)

    with (
        patch.object(Shortlists, "visit", count_visit),
        patch.object(Sweeper, "move", count_move),
        fpgafit.Solver(A, gap=GAP, board=case.board, device="golden") as solver,
    ):
        solver.stream(B)
    return groups
