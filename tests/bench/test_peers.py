"""The benchmark's peers give right answers, and its judge notices wrong ones."""

import numpy as np
import pytest

from bench import budget, native, peers, report
from bench.problems import EULER_P, EULER_STEP, EULER_SWEEPS, Case, make_problems
from bench.report import Section, Target


@pytest.mark.parametrize(
    "case",
    [
        *(Case(48, 4, kind, count=3) for kind in ("Gaussian", "polynomial", "FIR", "drifting")),
        *(Case(48, 4, norm=norm, count=3) for norm in ("l1", "l2")),
    ],
    ids=lambda case: case.name,
)
def test_independent_peers_agree(case):
    A, B = make_problems(case, np.random.default_rng(0))
    count_wrong = peers.make_judge(case, A, B)
    timings = peers.time_peers(case, A, B)
    assert {count_wrong(timing.X) for timing in timings} == {0}
    assert count_wrong(timings[0].X + 0.2) == count_wrong(timings[0].X * np.nan) == 3


def test_euler_peer_is_the_published_iteration():
    A, B = make_problems(Case(32, 3, "Euler", count=1), np.random.default_rng(0))
    x = np.zeros(3)
    for _ in range(EULER_SWEEPS):
        r = A @ x - B[0]
        weights = np.exp(EULER_P / 2 * (r**2 - np.max(r**2)))
        x -= EULER_STEP * A.T @ (weights * r) / weights.sum()
    np.testing.assert_allclose(native.euler(A, B).X[0], x, atol=1e-9)


def test_the_budget_leaves_a_small_rest():
    spent = budget.budget(Case(256, 8, count=5), np.random.default_rng(0))
    (rest,) = (cycles for item, cycles in spent.items() if item.startswith("The rest"))
    assert 0 < rest < spent["Pivots"] < spent["**In all**"]


def test_results_replace_only_their_part_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{report.BEGIN}\nstale\n{report.END}\nafter\n")
    targets = [Target("speed", 2, 1.5), Target("time", 2, 1.5, at_most=True)]
    report.replace_results(page, report.markdown([Section("T", "", ["a"], [["|r|"]], targets)]))
    lines = page.read_text("utf-8").splitlines()
    assert (lines[0], lines[-1]) == ("before", "after")
    assert "stale" not in lines
    assert "| speed | ≥ 2 | 1.5 | **missed** |" in lines
    assert "| time | ≤ 2 | 1.5 | met |" in lines
    assert "| \\|r\\| |" in lines
