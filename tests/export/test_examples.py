"""The two Verilog examples, which check their own answers."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.export.tools import run
from tests.solver.problems import optimum

EXAMPLES = Path(__file__).parents[2] / "examples"


def make(example, build, *arguments):
    return run("make", "-C", EXAMPLES / example, f"BUILD={build}", *arguments)


@pytest.fixture(scope="module")
def adc_build(tmp_path_factory):
    return tmp_path_factory.mktemp("adc")


def test_the_adc_example_is_within_the_gap_of_highs(adc_build):
    printed = make("adc_linearity", adc_build, "PLUSARGS=+codes")
    assert "PASS" in printed
    ramps = np.array(re.findall(r"^code (\d+)", printed, re.MULTILINE), float).reshape(2, -1)
    lines = np.array(re.findall(r"offset (\S+), gain (\S+), worst error (\S+)", printed), float)
    A = np.vander(np.arange(256.0), 2, increasing=True)
    for codes, (*x, worst) in zip(ramps, lines, strict=True):
        least = optimum(A, codes, "linf")
        assert least - 1e-6 <= np.abs(A @ x - codes).max() <= 1.001 * least
        assert worst == pytest.approx(least, rel=1e-3)
    assert np.ptp(ramps[0]) > 0.999 * 2**16
    assert lines[0, -1] == pytest.approx(0.5, abs=0.01)


def test_fusesoc_runs_the_adc_example(adc_build):
    assert "PASS" in make("adc_linearity", adc_build, "fusesoc")


def test_the_classifier_regains_its_accuracy(tmp_path):
    assert "PASS" in make("drifting_sensor", tmp_path)
