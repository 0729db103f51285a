import numpy as np
import pytest
from amaranth import signed

from fpgafit.golden import arithmetic
from fpgafit.golden.formats import Fixed
from fpgafit.golden.solver.formats import RECIPROCAL_TABLE, STEP_TABLE
from fpgafit.golden.tables import Table, exp2_negative, log2_mantissa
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
