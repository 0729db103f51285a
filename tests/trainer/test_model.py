"""The float64 reference against finite differences, and the fixed-point model against it."""

import numpy as np
import pytest

import fpgafit
from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer import reference
from fpgafit.golden.trainer.network import Evaluation, sigmoid
from fpgafit.golden.trainer.params import Topology
from fpgafit.golden.trainer.updater import RandomWords, damping, error_of, log2, steps
from tests.trainer.jobs import XOR

TOPOLOGIES = [
    Topology(3, hidden, outputs, labelled=False, linear=linear)
    for hidden, outputs in (((4,), 1), ((5, 3), 2))
    for linear in (False, True)
]


def random_problem(topology):
    """Weights and samples that the fixed-point formats hold exactly."""
    rng = np.random.default_rng(topology.weights)
    words = f.WEIGHT.encode(rng.uniform(-1, 1, topology.weights))
    samples = f.ACTIVATION.encode(rng.uniform(-0.5, 0.5, (7, topology.columns)))
    inputs, targets = np.hsplit(f.ACTIVATION.decode(samples), [topology.inputs])
    return words, samples, reference.Problem(topology, inputs, targets)


@pytest.mark.parametrize("topology", TOPOLOGIES, ids=repr)
def test_the_reference_gradient_matches_finite_differences(topology):
    words, _, problem = random_problem(topology)
    weights = f.WEIGHT.decode(words)
    nudges = 1e-6 * np.eye(len(weights))
    slopes = [(problem.error(weights + d) - problem.error(weights - d)) / 2e-6 for d in nudges]
    np.testing.assert_allclose(problem.gradient(weights), slopes, atol=1e-8)


@pytest.mark.parametrize("reshaped", [False, True])
@pytest.mark.parametrize("topology", TOPOLOGIES, ids=repr)
def test_fixed_point_passes_follow_the_reference(topology, reshaped):
    words, samples, problem = random_problem(topology)
    fixed, weights = Evaluation(topology, words, samples), f.WEIGHT.decode(words)
    exact = problem.gradient(weights, reshaped)
    gradient = np.ldexp(fixed.gradient(reshaped), -f.GRADIENT_FRACTION)
    assert (
        np.abs(f.ACTIVATION.decode(fixed.outputs) - problem.activations(weights)[-1]).max() < 2e-3
    )
    assert f.error_value(fixed.error) == pytest.approx(problem.error(weights), rel=3e-3)
    assert np.linalg.norm(gradient - exact) < 5e-3 * np.linalg.norm(exact)


def test_the_sigmoid_is_close_and_reaches_both_ends():
    sums = np.arange(-(1 << 15), 1 << 15)
    values = sigmoid(sums)
    assert np.abs(values - f.ACTIVATION.one / (1 + np.exp(-f.SUM.decode(sums)))).max() < 2.5
    assert (values.min(), values.max()) == (0, f.ACTIVATION.one)


def test_logarithms_and_error_words():
    for total in [1, 2, 3, 1023, 2047, *np.geomspace(5, 2**49, 500).astype(int).tolist()]:
        assert log2(total) / f.LOG.one == pytest.approx(np.log2(total), abs=4e-3)
        assert 1 - 2**-15 < f.error_value(error_of(total)) * 2**f.ENERGY_FRACTION / total <= 1
    assert all(log2(total) < 11 * f.LOG.one for total in range(2048))  # No carry out of the table.


def test_damping_is_the_papers_exponential():
    gradient = np.linspace(-20, 20, 4001)
    words = np.full(len(gradient), 1 << 12)
    moved = steps(words, damping(np.ldexp(gradient, f.GRADIENT_FRACTION).astype(np.int64)))
    factor = moved / (words << f.STEP_HEADROOM)
    np.testing.assert_allclose(factor, np.exp(-np.abs(gradient)), rtol=3e-3, atol=1e-6)


def test_random_words_are_uniform_and_independent():
    values = RandomWords(0x2545F491).take(50_000) / 2**15
    assert np.histogram(values, 10, (-1, 1))[0] == pytest.approx(5000, rel=0.06)
    assert all(abs(np.corrcoef(values[:-lag], values[lag:])[0, 1]) < 0.02 for lag in range(1, 9))


@pytest.mark.parametrize(
    ("rule", "options", "arguments"),
    [
        ("simple", {"rate": 2.0}, (2.0,)),
        ("superlinear", {}, ()),
        ("superlinear", {"beta": 0.3, "r": 5}, (0.3, 5)),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_step_is_the_published_formula(rule, options, arguments, seed):
    common = {**XOR, "rule": rule, "device": "golden"}
    start = fpgafit.train(**common, hidden=2, scale=False, max_epochs=0, seed=seed)
    moved = fpgafit.train(**common, init=start, max_epochs=1, **options).weights
    problem = reference.Problem(start.model.topology, XOR["X"], XOR["y"][:, None])
    exact = next(getattr(reference, rule)(problem, start.weights, *arguments))
    assert np.linalg.norm(moved - exact) < 0.03 * np.linalg.norm(exact - start.weights) + 2e-3


@pytest.mark.parametrize("seed", range(5))
def test_the_line_search_finds_the_lowest_point_near_by(seed):
    common = {**XOR, "rule": "steepest", "device": "golden"}
    start = fpgafit.train(**common, hidden=2, scale=False, max_epochs=0, seed=seed)
    step = fpgafit.train(**common, init=start, max_epochs=1).weights - start.weights
    problem = reference.Problem(start.model.topology, XOR["X"], XOR["y"][:, None])
    gradient = problem.gradient(start.weights)
    errors = [problem.error(start.weights + share * step) for share in (0, 0.5, 1, 2)]
    assert np.argmin(errors) == 2
    assert step @ gradient < -0.99 * np.linalg.norm(step) * np.linalg.norm(gradient)
