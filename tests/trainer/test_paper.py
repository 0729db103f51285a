"""The paper's tables: the core's rules against float64 and against their targets."""

import sys

import pytest

from bench import paper

SEEDS = range(100)


@pytest.mark.parametrize(
    ("name", "most"), [("xor", (75, 110, 130)), ("nine-point", (46, 140, 180))]
)
def test_accelerated_beats_every_row(name, most):
    problem = paper.PROBLEMS[name]
    cells = paper.cells(problem, (paper.fixed_point(problem, "accelerated", s) for s in SEEDS))
    for cell, steps in zip(cells, most, strict=True):
        assert cell.percent >= 99
        assert cell.steps <= steps


@pytest.mark.regress
@pytest.mark.parametrize("name", paper.PROBLEMS)
def test_superlinear_behaves_as_in_float64(name):
    problem = paper.PROBLEMS[name]
    fixed, exact = (
        paper.cells(problem, (run(problem, "superlinear", seed) for seed in SEEDS))
        for run in (paper.fixed_point, paper.float64)
    )
    for ours, theirs in zip(fixed, exact, strict=True):
        assert ours.steps == pytest.approx(theirs.steps, rel=0.2)
        assert ours.percent == pytest.approx(theirs.percent, abs=8)


def test_the_command_prints_a_row_for_each_rule(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["paper", "--problem", "xor", "--goal", "0.1", "--seeds", "2"])
    assert paper.main() == 0
    out = capsys.readouterr().out
    assert all(f"| {rule} | 0.1 | 2,000 |" in out for rule in paper.RULES)
    assert "75 (73%)" in out
