import numpy as np
import pytest
from amaranth import signed

from fpgafit.golden import arithmetic
from fpgafit.golden.formats import Fixed
from fpgafit.golden.solver.formats import RATIO_TABLE, RECIPROCAL_TABLE, STEP_TABLE
from fpgafit.golden.tables import Table, exp2_negative, log2_mantissa
from fpgafit.hdl.arith.logarithm import Logarithm
from fpgafit.hdl.arith.lookup import Lookup
from fpgafit.hdl.arith.multiplier import Multiplier
from fpgafit.hdl.arith.normalise import Normaliser
from fpgafit.sim.harness import run_bench

BENCH = "fpgafit.sim.benches.arithmetic"
EXP2, LOG2 = Table(exp2_negative, 8, 5, 17), Table(log2_mantissa, 8, 6, 16)


def test_multiplier():
    run_bench(Multiplier(signed(18), signed(16)), BENCH, tests="multiplier")


@pytest.mark.parametrize(("table", "latency"), [(EXP2, 2), (LOG2, 3), (STEP_TABLE, 4)])
def test_lookup(table, latency):
    run_bench(Lookup(table, latency), BENCH, (table, latency), tests="lookup")


@pytest.mark.parametrize(("bits", "steps"), [(64, 2), (33, 3), (21, 1)])
def test_normaliser(bits, steps):
    block = Normaliser(bits, 18, steps)
    run_bench(block, BENCH, block.latency, tests="normaliser")


def test_early_results_come_a_cycle_sooner():
    run_bench(Lookup(LOG2, early=True), BENCH, (LOG2, Lookup.LATENCY - 1), tests="lookup")
    run_bench(Normaliser(33, 18, early=True), BENCH, 2, tests="normaliser")


def test_logarithm():
    run_bench(Logarithm(RATIO_TABLE, 4), BENCH, RATIO_TABLE, tests="logarithm")


def test_the_quick_logarithm_is_good_to_ten_bits():
    words = np.random.default_rng(0).integers(1, 2**32, 5000) >> np.arange(5000) % 32 | 1
    found = arithmetic.logarithm(RATIO_TABLE, words) / 2**RATIO_TABLE.fraction
    assert np.abs(found - np.log2(words)).max() < 2**-10


@pytest.mark.parametrize("table", [EXP2, LOG2, STEP_TABLE, RECIPROCAL_TABLE])
def test_tables_are_within_three_lsbs_of_float64(table):
    arguments = np.arange(1 << table.argument_bits)
    exact = table.function(arguments / len(arguments)) * 2**table.fraction
    assert np.abs(arithmetic.lookup(table, arguments) - exact).max() < 3


def test_magnitude_bits_is_exact_beyond_float64():
    words = [s * (2**k + d) for k in range(63) for d in (-1, 0, 1) for s in (1, -1)]
    expected = [(word if word >= 0 else ~word).bit_length() for word in words]
    assert arithmetic.magnitude_bits(words).tolist() == expected


@pytest.mark.parametrize("value", [1.0, -1.01, np.nan])
def test_a_format_refuses_what_it_cannot_hold(value):
    with pytest.raises(OverflowError):
        Fixed(8, 7).encode(value)
