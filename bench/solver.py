"""The solver core beside its peers, on the same problems, with every answer checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import fpgafit
from bench import peers
from bench.problems import (
    EULER_P,
    EULER_STEP,
    EULER_SWEEPS,
    GAP,
    LARGE,
    MEDIUM,
    SMALL,
    Case,
    make_problems,
)
from bench.report import Section, Target, figure, verdict
from bench.timing import Timing
from fpgafit.golden.formats import Floats
from fpgafit.golden.protocol import BITS_PER_BYTE, DEFAULT_BAUD


@dataclass(frozen=True)
class Outcome:
    """One case: the core, and each peer in the fastest of its set-ups that was always right."""

    case: Case
    mhz: float
    ours: Timing
    sweeps: float
    wrong: int
    peers: dict[str, Timing]

    @property
    def library(self) -> Timing | None:
        libraries = [peer for name, peer in self.peers.items() if not name.endswith(".c")]
        return min(libraries, key=lambda peer: peer.median, default=None)

    @property
    def native(self) -> Timing | None:
        return next((peer for name, peer in self.peers.items() if name.endswith(".c")), None)

    @property
    def fastest(self) -> Timing:
        return min(self.peers.values(), key=lambda peer: peer.period)


def measure(case: Case, mhz: float, rng: np.random.Generator) -> Outcome:
    """Run one case on the simulated core and on every peer."""
    A, B = make_problems(case, rng)
    count_wrong = peers.make_judge(case, A, B)
    right = [peer for peer in peers.time_peers(case, A, B) if count_wrong(peer.X) == 0]
    best = {peer.name: peer for peer in sorted(right, key=lambda peer: -peer.period)}
    return Outcome(case, mhz, *_time_core(case, A, B, mhz, count_wrong), best)


def sections(outcomes: list[Outcome]) -> list[Section]:
    """The tables of latency, throughput and link time."""
    return [_latency(outcomes), _throughput(outcomes), _link(outcomes)]


def _time_core(
    case: Case, A: Floats, B: Floats, mhz: float, count_wrong: Callable[[Floats], int]
) -> tuple[Timing, float, int]:
    settings: dict[str, Any] = {"gap": GAP}
    if case.kind == "Euler":
        settings = {"method": "euler", "p": EULER_P, "step": EULER_STEP, "max_sweeps": EULER_SWEEPS}
    with fpgafit.Solver(A, norm=case.norm, board=case.board, device="sim", **settings) as solver:
        singles = [solver.stream(b[None]) for b in B]
        stream = solver.stream(B)
    alone = np.array([run.fits[0].x for run in singles])
    streamed = np.array([fit.x for fit in stream.fits])
    seconds = np.array([run.cycles for run in [*singles, stream]]) / (mhz * 1e6)
    timing = Timing("fpgafit", streamed, seconds[:-1], seconds[-1] / len(B))
    sweeps = float(np.median([fit.sweeps for fit in stream.fits]))
    return timing, sweeps, max(count_wrong(alone), count_wrong(streamed))


def _latency(outcomes: list[Outcome]) -> Section:
    def times(timing: Timing) -> str:
        return f"{figure(1e6 * timing.median)} ({figure(1e6 * timing.latencies.max())})"

    def against(ours: Timing, peer: Timing | None) -> list[str]:
        if peer is None:
            return ["", ""]
        return [f"{times(peer)} {peer.name}", verdict(ours.median, peer.median)]

    rows = [
        [o.case.name, times(o.ours), *against(o.ours, o.library), *against(o.ours, o.native)]
        for o in outcomes
    ]
    goals = {SMALL: 5, MEDIUM: 25, LARGE: 75}
    targets = [
        Target(
            f"{o.case.name}: latency, times faster than the best library",
            goals[o.case],
            o.library.median / o.ours.median,
        )
        for o in outcomes
        if o.case in goals and o.library
    ]
    wrong = Target("Solver answers outside the gap", 0, sum(o.wrong for o in outcomes), True)
    note = "Median µs for one solve, with the worst in brackets."
    header = ["case", "fpgafit", "best library", "fpgafit is", "C code", "fpgafit is"]
    return Section("Solver latency", note, header, rows, [*targets, wrong])


def _throughput(outcomes: list[Outcome]) -> Section:
    rows = [
        [
            o.case.name,
            f"{o.case.count - o.wrong} of {o.case.count}",
            f"{o.sweeps:g}",
            figure(1e6 * o.ours.period * o.mhz),
            figure(1e6 * o.ours.period),
            f"{figure(1e6 * o.fastest.period)} {o.fastest.name}",
            verdict(o.ours.period, o.fastest.period),
        ]
        for o in outcomes
    ]
    goals = {MEDIUM: {"goal": 2}, LARGE: {"parity": 1, "goal": 2}}
    targets = [
        Target(
            f"{o.case.name}: throughput, times the fastest peer's ({name})",
            goal,
            o.fastest.period / o.ours.period,
        )
        for o in outcomes
        for name, goal in goals.get(o.case, {}).items()
    ]
    note = "Mean cost of a solve when right-hand sides arrive back to back."
    header = ["case", "right", "median sweeps", "cycles", "µs", "fastest peer, µs", "fpgafit is"]
    return Section("Solver throughput", note, header, rows, targets)


def _link(outcomes: list[Outcome]) -> Section:
    rows = []
    for o in outcomes:
        if o.case.kind == "Gaussian" and o.case.norm == "linf":
            payload = 4 * o.case.rows + 8 * (o.case.columns + 3)
            link = BITS_PER_BYTE * payload / DEFAULT_BAUD
            total = link + o.ours.median
            times = [figure(1e6 * link), figure(1e6 * total), verdict(total, o.fastest.median)]
            rows.append([o.case.name, f"{payload:,}", *times])
    note = (
        f"Calculated, not measured: the bytes of b and of the answer at {DEFAULT_BAUD / 1e6:g} "
        "Mbaud, ten bits each. Framing and USB latency add to this. "
        "No other table includes the link."
    )
    header = ["case", "bytes", "link, µs", "link and core, µs", "beside the fastest peer"]
    return Section("Over the serial link", note, header, rows)
