"""Run the benchmark and write its results into docs/performance.md."""

import argparse
import json
import platform
import re
import secrets
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench import budget, chart, report, solver, tools, trainer
from bench.problems import CASES, Case
from bench.report import Section, Target
from fpgafit.boards.catalogue import BOARDS
from fpgafit.cli.output import note

ROOT = Path(__file__).parents[1]
PARTS = ("solver", "trainer", "tools")
TIMED_BOARDS = ("ulx3s-85f", "icebreaker")


def main() -> int:
    """Exit with 1 if the solver gave a wrong answer. A missed target is only reported."""
    args = _parse_arguments()
    parts = [args.only] if args.only else PARTS
    clocks = {
        core: {board: _clock(core, board, args.no_build) for board in TIMED_BOARDS}
        for core in ("solver", "trainer")
        if core in parts
    }
    rng = np.random.default_rng(args.seed)
    sections, outcomes = [], []
    with threadpool_limits(1):
        if "solver" in parts:
            for case in (case for case in CASES if args.case in case.name):
                note(f"measuring {case.name}")
                outcomes.append(solver.measure(case, clocks["solver"][case.board], rng))
            sections += solver.sections(outcomes)
            sections += [] if args.case else [budget.run(rng)]
        if "trainer" in parts:
            sections += trainer.run(clocks["trainer"])
        if "tools" in parts:
            sections.append(tools.run(rng))
    results = report.markdown([*sections, _conditions(clocks, args.seed)])
    print(results)
    if not (args.only or args.case or args.no_build):
        chart.draw(outcomes, ROOT / "docs" / "images" / "performance.png")
        picture = "![Median solver latency in each case](images/performance.png)\n\n"
        report.replace_results(ROOT / "docs" / "performance.md", picture + results)
    return any(outcome.wrong for outcome in outcomes)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbits(31), help="default: fresh")
    partial = parser.add_argument_group("partial runs, which leave the manual alone")
    partial.add_argument("--only", choices=PARTS)
    partial.add_argument("--case", default="", help="the solver cases whose names hold this")
    partial.add_argument("--no-build", action="store_true", help="trust the boards' listed clocks")
    return parser.parse_args()


def _clock(core: str, board: str, no_build: bool) -> float:
    """The clock, in MHz, of the bitstream that users get."""
    if no_build:
        return BOARDS[board].clock_mhz[core]
    folder = ROOT / "build" / f"{board}-{core}"
    build = ["build", "--core", core, "--board", board, "-o", str(folder)]
    subprocess.run([sys.executable, "-m", "fpgafit", *build], stdout=sys.stderr, check=True)
    return float(json.loads((folder / "report.json").read_text("utf-8"))["clock_mhz"])


def _conditions(clocks: dict[str, dict[str, float]], seed: int) -> Section:
    libraries = ("numpy", "highspy", "clarabel", "scikit-learn")
    rows = [
        *(
            [f"{board} {core}", f"{clocks[core][board]:g} MHz"]
            for core in clocks
            for board in TIMED_BOARDS
        ),
        ["peers' processor", f"{_processor()}, one core"],
        ["libraries", ", ".join(f"{name} {version(name)}" for name in libraries)],
        ["solver problems", f"`python -m bench --seed {seed}`"],
    ]
    targets = [
        Target(f"{Case.board} {core}: MHz", 100, clocks[core][Case.board]) for core in clocks
    ]
    return Section("Conditions", "", ["", "in this run"], rows, targets)


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text("utf-8"))
    return model[1] if model else platform.machine()


if __name__ == "__main__":
    sys.exit(main())
