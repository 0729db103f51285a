"""Default settings against scikit-learn's, on the UCI data sets that it ships."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fpgafit
from tests.trainer.jobs import XOR

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def predictions(X, y, hidden, task):
    """For five splits: our predictions, the peer's and the truth."""
    kind = MLPClassifier if task == "classify" else MLPRegressor
    for seed in range(5):
        strata = y if task == "classify" else None
        train_X, test_X, train_y, test_y = train_test_split(
            X, y, random_state=seed, stratify=strata
        )
        net = fpgafit.train(train_X, train_y, hidden, task, seed=seed, device="golden")
        assert net.status == "settled"
        peer = kind(hidden_layer_sizes=hidden, max_iter=1000, random_state=seed)
        peer = make_pipeline(StandardScaler(), peer).fit(train_X, train_y)
        yield net.predict(test_X), peer.predict(test_X), test_y


@pytest.mark.parametrize(
    ("name", "hidden"), [("iris", 8), ("wine", 8), ("breast_cancer", 8), ("digits", 32)]
)
def test_classifies_within_two_points(name, hidden):
    runs = predictions(*getattr(datasets, f"load_{name}")(return_X_y=True), (hidden,), "classify")
    ours, peer = np.median([[np.mean(p == truth) for p in both] for *both, truth in runs], axis=0)
    print(f"{name}: {ours:.3f} against {peer:.3f}")
    assert ours >= peer - 0.02


def test_fits_a_smooth_function():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    runs = predictions(X, np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1]), (16,), "regress")
    errors = [[np.sqrt(np.mean((p - truth) ** 2)) for p in both] for *both, truth in runs]
    ours, peer = np.median(errors, axis=0)
    print(f"RMSE: {ours:.3f} against {peer:.3f}")
    assert ours <= min(1.2 * peer, 0.1)  # The function itself has an RMS of 0.47.


def test_learns_xor_without_a_goal():
    for seed in range(30):
        net = fpgafit.train(**XOR, hidden=2, seed=seed, device="golden")
        assert (net.status, net.predict(XOR["X"]).tolist()) == ("settled", [0, 1, 1, 0])
