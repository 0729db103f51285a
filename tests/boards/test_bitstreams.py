"""The very iCEBreaker bitstreams that `flash` writes, driven by their pins."""

import json
from functools import partial

import pytest

from fpgafit.boards.catalogue import BOARDS
from fpgafit.sim.bitstream.chip import from_bitstream
from fpgafit.sim.bitstream.layout import Layout
from tests.boards import jobs

BOARD = BOARDS["icebreaker"]
SMALL_SOLVE = partial(jobs.solve, BOARD.name, 16, 2)


@pytest.fixture
def flashed(cli, loader):
    """Flashes a core, and gives the file that reached the loader."""

    def flash(core):
        ran = cli("flash", "--core", core, "--board", BOARD.name)
        assert ran.status == 0, ran.err
        return loader.written

    return flash


def check(bitstream, job):
    expected = job(device="golden")
    assert jobs.on_pins(from_bitstream(BOARD, bitstream), job) == expected
    return expected


def test_a_small_solve(flashed):
    assert check(flashed("solver"), SMALL_SOLVE)["status"] == "converged"


def test_one_wrong_bit_in_a_multiplier_is_caught(flashed, tmp_path):
    job = partial(SMALL_SOLVE, max_sweeps=4)  # A broken core would otherwise search for long.
    bitstream = flashed("solver")
    expected = check(bitstream, job)

    layout = Layout(bitstream, tmp_path)
    signs = (settings["A_SIGNED"] for _, settings in layout.multipliers)
    layout.flip(next(filter(layout.bit, signs)))
    altered = layout.pack()
    assert jobs.on_pins(from_bitstream(BOARD, altered), job) != expected


def test_a_short_training_run(flashed):
    result = check(flashed("trainer"), partial(jobs.train, BOARD.name, max_epochs=8))
    assert result["steps"] >= 7


@pytest.mark.regress
@pytest.mark.parametrize(
    ("options", "norms", "status"),
    [
        ({}, ("linf", "l1", "l2"), "converged"),
        ({"method": "euler", "max_sweeps": 20}, ("linf", "l2"), "sweep_limit"),
    ],
    ids=["fast", "euler"],
)
def test_every_criterion_at_full_capacity(flashed, options, norms, status):
    solve = partial(jobs.solve, BOARD.name, 256, 8, trace=True, **options)
    variants = [partial(solve, norm=norm) for norm in norms]
    results = check(flashed("solver"), partial(jobs.in_turn, variants))
    assert results[0]["status"] == status


@pytest.mark.regress
def test_every_rule(flashed):
    train = partial(jobs.train, BOARD.name, max_epochs=30)
    variants = [partial(train, rule=rule) for rule in jobs.RULES]
    results = check(flashed("trainer"), partial(jobs.in_turn, variants))
    assert len({result["weights"] for result in results}) == len(jobs.RULES)


@pytest.mark.parametrize("core", ["solver", "trainer"])
@pytest.mark.parametrize(
    "board",
    [b if b == BOARD.name else pytest.param(b, marks=pytest.mark.regress) for b in BOARDS],
)
def test_it_builds_and_meets_timing(cli, tmp_path, board, core):
    ran = cli("build", "--core", core, "--board", board, "-o", tmp_path / "out")
    assert ran.status == 0, ran.err
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (tmp_path / "out" / report["bitstream"]).stat().st_size > 100_000
    assert report["fmax_mhz"] >= report["clock_mhz"] == BOARDS[board].clock_mhz[core]
    for resource in ("luts", "multipliers", "ram_blocks"):
        assert 0 < report[resource] <= report["available"][resource]
    if board == BOARD.name:
        assert report["icetime_mhz"] >= report["clock_mhz"]


def test_a_baud_rate_that_cannot_be_made_is_refused_at_once(cli, tmp_path):
    ran = cli("build", "--core", "solver", "--board", BOARD.name, "--baud", 7000000, "-o", tmp_path)
    assert ran.status == 2 and "cannot make 7000000 baud" in ran.err
