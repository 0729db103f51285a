"""The compiled RTL against the golden model, bit for bit, through the public interface."""

from contextlib import closing

import numpy as np
import pytest

import fpgafit
from fpgafit.boards.presets.trainer import PRESETS
from fpgafit.devices import open_device
from fpgafit.golden.trainer.latency import prediction_cycles, training_cycles
from fpgafit.golden.trainer.params import resized
from fpgafit.golden.trainer.recipe import Rule
from tests.trainer.jobs import RULES, XOR, assert_same, blobs, random_job

BOARDS = ["icebreaker", pytest.param("ulx3s-25f", marks=pytest.mark.regress), "ulx3s-85f"]


@pytest.fixture(scope="module", params=BOARDS)
def core(request):
    """One core for every job, so that whatever a job leaves behind meets the next."""
    with closing(open_device("sim", "trainer", PRESETS[request.param])) as transport:
        yield {"board": request.param, "device": transport}


def train_both(core, **job):
    net = fpgafit.train(**job, **core)
    expected = fpgafit.train(**job, board=core["board"], device="golden")
    assert_same(net, expected)
    assert np.array_equal(net.outputs(job["X"][:70]), expected.outputs(job["X"][:70]))
    assert np.array_equal(net.predict(job["X"][:3]), expected.predict(job["X"][:3]))
    return net


@pytest.mark.parametrize("rule", RULES)
def test_random_jobs_match_within_the_latency_formula(core, rule):
    params = PRESETS[core["board"]]
    for seed in range(12 if params.lanes < 64 else 5):
        job = random_job(seed, rule, most_samples=20 + params.lanes, most_epochs=3)
        net = train_both(core, **job)
        topology, samples = net.model.topology, len(job["X"])
        limits = samples, job["batch_size"], net.epochs, Rule[rule.upper()]
        assert net.cycles - samples * topology.columns <= training_cycles(params, topology, *limits)
        del job["hidden"]
        train_both(core, **job | {"max_epochs": 1}, init=net)


@pytest.mark.parametrize("rule", RULES)
def test_the_weights_match_after_every_step(core, rule):
    for steps in range(12):
        train_both(core, **XOR, hidden=2, rule=rule, max_epochs=steps, hurry=True)


def test_restarts_match(core):
    impossible = {"X": np.zeros((2, 1)), "y": [0, 1], "hidden": 1}
    assert train_both(core, **impossible, goal_error=1e-3, max_epochs=80).status == "epoch_limit"
    assert train_both(core, **impossible).epochs > 100  # It tries again before it settles.
    mini = {"X": np.zeros((4, 1)), "y": [0, 1, 0, 1], "hidden": 1, "batch_size": 2}
    net = train_both(core, **mini, goal_error=1e-3, max_epochs=60)
    train_both(core, **mini, goal_error=1e-3, max_epochs=40, init=net)


def test_saturation_matches(core):
    rng = np.random.default_rng(0)
    job = {"X": rng.choice([-8, 7.999], (30, 5)), "y": rng.choice([-8, 7.999], (30, 2))}
    job |= {"hidden": (6, 6), "task": "regress", "scale": False, "max_epochs": 12}
    train_both(core, **job, rule="simple", rate=900)
    assert train_both(core, **job, beta=900, batch_size=3, hurry=True).status == "overflow"
    train_both(core, **job, rule="superlinear")


def test_a_full_core_matches(core):
    params = PRESETS[core["board"]]
    samples, inputs, hidden, classes = {
        "icebreaker": (256, 16, 16, 4),
        "ulx3s-25f": (900, 32, 32, 8),
        "ulx3s-85f": (1800, 64, 32, 10),
    }[core["board"]]
    rng = np.random.default_rng(1)
    net = train_both(core, **blobs(rng, samples, inputs, classes), hidden=hidden, max_epochs=1)
    assert net.cycles <= training_cycles(params, net.model.topology, samples, 16, 1)
    widest = blobs(rng, 40, params.max_inputs, params.max_outputs)
    train_both(core, **widest, hidden=(2, params.max_hidden // 2), max_epochs=1)
    tallest = blobs(rng, params.max_samples, 1, 2)
    train_both(core, **tallest, hidden=1, max_epochs=1, rule="superlinear")


def test_predictions_keep_to_their_latency_formula(core):
    params, transport = PRESETS[core["board"]], core["device"]
    for seed in range(10):
        job = random_job(seed, "simple", most_units=12) | {"max_epochs": 0}
        net = fpgafit.train(**job, **core)
        net.outputs(job["X"][:1])  # Leaves the core ready to predict.
        topology = net.model.topology
        for queries in (1, params.lanes):
            start = transport.cycles
            transport.exchange([np.full(topology.inputs, 99, np.uint32)] * queries, queries)
            bound = prediction_cycles(params, topology, queries)
            assert bound / 3 < transport.cycles - start <= bound
            assert transport.wait(60)


@pytest.mark.regress
@pytest.mark.parametrize("sizes", [(4, 100, 6), (8, None, None)])
def test_a_resized_core_matches(sizes, monkeypatch):
    monkeypatch.setitem(PRESETS, "icebreaker", resized(PRESETS["icebreaker"], *sizes))
    for seed, rule in enumerate(RULES * 3):
        train_both({"board": "icebreaker", "device": "sim"}, **random_job(seed, rule))
