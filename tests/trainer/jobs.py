"""Seeded training jobs, as the arguments of `fpgafit.train`. All the data is synthetic."""

import numpy as np

RULES = ("accelerated", "superlinear", "steepest", "simple")
XOR = {"X": np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), "y": np.array([0, 1, 1, 0])}
RESULTS = ("weights", "history", "status", "error", "epochs", "steps")


def blobs(rng, samples=60, inputs=3, classes=3):
    y = np.arange(samples) % classes
    return {
        "X": 3 * rng.normal(size=(classes, inputs))[y] + rng.normal(size=(samples, inputs)),
        "y": y,
    }


def random_job(seed, rule, most_samples=40, most_units=6, most_epochs=5):
    """Any shape, task, kind of output and batch size; steps from timid to far too long."""
    rng = np.random.default_rng(seed)
    samples, inputs = int(rng.integers(4, most_samples + 1)), int(rng.integers(1, most_units + 1))
    job = blobs(rng, samples, inputs, int(rng.integers(2, 5)))
    job["output"] = str(rng.choice(["sigmoid", "linear"]))
    if rng.random() < 0.4:
        job |= {"task": "regress", "y": rng.random((samples, int(rng.integers(1, 4))))}
    return job | {
        "hidden": tuple(rng.integers(1, most_units + 1, rng.integers(1, 3))),
        "rule": rule,
        "batch_size": int(rng.choice([samples, samples, 3, 8, samples - 1])),
        "max_epochs": int(rng.integers(1, most_epochs + 1)),
        "goal_error": rng.choice([None, 1e-3, 1.0]),
        "beta": float(rng.choice([1, 1, 0.01, 30])),
        "rate": float(rng.choice([0.3, 1e-3, 20])),
        "r": float(rng.choice([3, 0.5, 8])),
        "hurry": rng.random() < 0.25,
        "seed": seed,
    }


def assert_same(net, expected):
    for name in RESULTS:
        assert np.array_equal(getattr(net, name), getattr(expected, name)), name
