"""The trainer against scikit-learn: time to 96% on the digits, and inference.

The digits are the UCI set of Alpaydin and Kaynak, as scikit-learn ships it.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import fpgafit
from bench.report import Section, Target, figure, verdict
from fpgafit.boards.presets.trainer import PRESETS
from fpgafit.golden.protocol import BITS_PER_BYTE, DEFAULT_BAUD
from fpgafit.trainer import Network
from fpgafit.trainer.driver import connect

BOARD, HIDDEN, ACCURACY = "ulx3s-85f", (32,), 0.96
TUNING_SPLITS, CHECKING_SPLITS = range(5), range(5, 25)
MOST_EPOCHS = 5
LINK_WORDS_PER_SECOND = DEFAULT_BAUD / BITS_PER_BYTE / 4

Options = dict[str, Any]


@dataclass(frozen=True)
class Split:
    """A stratified 75/25 split of the digits, centred on the training set."""

    seed: int
    X: np.ndarray
    y: np.ndarray
    test_X: np.ndarray
    test_y: np.ndarray

    @classmethod
    def of(cls, seed: int) -> "Split":
        X, y = load_digits(return_X_y=True)
        X, test_X, y, test_y = train_test_split(X, y, random_state=seed, stratify=y)
        mean = X.mean(axis=0)
        return cls(
            seed, (X - mean).astype(np.float32), y, (test_X - mean).astype(np.float32), test_y
        )


Contender = Callable[[Split, Options], tuple[float, float]]
"""Trains on a split, and gives the test accuracy and the seconds taken."""


def peer(split: Split, options: Options) -> tuple[float, float]:
    settings = dict(options)
    divisor = settings.pop("divisor")
    model, X = MLPClassifier(HIDDEN, random_state=split.seed, **settings), split.X / divisor
    start = time.process_time()
    model.fit(X, split.y)
    seconds = time.process_time() - start
    return model.score(split.test_X / divisor, split.test_y), seconds


def core(mhz: float, device: str) -> Contender:
    def contender(split: Split, options: Options) -> tuple[float, float]:
        settings = dict(options)
        divisor = settings.pop("divisor")
        net = fpgafit.train(
            split.X / divisor,
            split.y,
            HIDDEN,
            seed=split.seed,
            board=BOARD,
            device=device,
            scale=False,
            hurry=True,
            **settings,
        )
        predicted = net.predict(split.test_X / divisor, device="golden")
        return float(np.mean(predicted == split.test_y)), (net.cycles or 0) / mhz / 1e6

    return contender


def _grid(**choices: tuple[Any, ...]) -> list[Options]:
    return [dict(zip(choices, chosen, strict=True)) for chosen in product(*choices.values())]


PEER_GRID = [
    options
    for solver, rates in (("adam", (0.02, 0.04)), ("sgd", (0.1, 0.3)))
    for options in _grid(
        activation=("relu", "tanh"),
        solver=(solver,),
        learning_rate_init=rates,
        batch_size=(64, 128, 256),
        divisor=(3, 6),
    )
]
CORE_GRID = _grid(beta=(0.7, 0.85, 1, 1.2, 1.4, 1.7), divisor=(3, 4, 5, 6))


def _medians(contender: Contender, splits: list[Split], options: Options) -> tuple[float, float]:
    accuracy, seconds = np.median([contender(split, options) for split in splits], axis=0)
    return float(accuracy), float(seconds)


def _passing(
    contender: Contender, splits: list[Split], grid: list[Options], epochs: str
) -> Iterator[tuple[float, float, Options]]:
    """Each setting that gets there, with the fewest epochs: seconds, minus its accuracy, itself."""
    for options in grid:
        for count in range(1, MOST_EPOCHS + 1):
            chosen = options | {epochs: count}
            accuracy, seconds = _medians(contender, splits, chosen)
            if accuracy >= ACCURACY:
                yield seconds, -accuracy, chosen
                break


def training(mhz: float, splits: list[Split]) -> Section:
    others = [Split.of(seed) for seed in CHECKING_SPLITS]
    golden, sim = core(mhz, "golden"), core(mhz, "sim")
    theirs = min(_passing(peer, splits, PEER_GRID, "max_iter"), key=lambda found: found[0])[2]
    passing = _passing(golden, splits, CORE_GRID, "max_epochs")
    ours = min(passing, key=lambda found: (found[2]["max_epochs"], found[1]))[2]
    peer_seconds = min(_medians(peer, splits, theirs)[1] for _ in range(5))

    def row(
        name: str, timed: Contender, scored: Contender, options: Options
    ) -> tuple[list[str], float]:
        accuracy, seconds = _medians(timed, splits, options)
        seconds = peer_seconds if options is theirs else seconds
        elsewhere = np.mean([scored(split, options)[0] for split in others])
        settings = ", ".join(f"{key}={value}" for key, value in options.items())
        against = "" if options is theirs else verdict(seconds, peer_seconds)
        return [
            name,
            settings,
            f"{accuracy:.1%}",
            f"{elsewhere:.1%}",
            figure(1e3 * seconds),
            against,
        ], seconds

    tuned, seconds = row("the core, tuned", sim, golden, ours)
    longer = ours | {"max_epochs": ours["max_epochs"] + 1}
    rows = [row("`MLPClassifier`, tuned", peer, peer, theirs)[0], tuned]
    rows.append(row("the core, an epoch more", sim, golden, longer)[0])
    link = splits[0].X.size + len(splits[0].y)
    return Section(
        "Training to 96% on the digits, 64-32-10",
        f"Each side gets the quickest setting of a grid ({len(PEER_GRID)} for the peer, "
        f"{len(CORE_GRID)} for the core, each with the fewest epochs) whose median test accuracy "
        "over five 75/25 splits is 96%. That choice flatters both, so the mean over "
        f"{len(others)} other splits is shown too. Both get centred inputs over a `divisor`, and "
        "neither measures its final error (`hurry=True`). The core's time includes taking in the "
        f"samples; over the serial link they would take {link / LINK_WORDS_PER_SECOND:.1f} s more.",
        ["", "settings", "accuracy", "on other splits", "ms", ""],
        rows,
        [Target("digits to 96%: times as fast as `MLPClassifier`", 2, peer_seconds / seconds)],
    )


def _inference_row(
    net: Network, peer_net: MLPClassifier, X: np.ndarray, board: str, mhz: float
) -> list[str]:
    with connect("sim", PRESETS[board]) as driver:
        _, cycles = driver.predict(net.model, net.model.encode_inputs(X))
    times = []
    for _ in range(50):
        start = time.perf_counter()
        peer_net.predict(X)
        times.append(time.perf_counter() - start)
    ours, theirs = (cycles or 0) / mhz / len(X), 1e6 * min(times) / len(X)
    link = 1e6 * X.shape[1] / LINK_WORDS_PER_SECOND
    shape = "-".join(map(str, net.sizes))
    return [
        board,
        shape,
        str(len(X)),
        *map(figure, (ours, theirs)),
        verdict(ours, theirs),
        figure(link),
    ]


def inference(clocks: dict[str, float], split: Split) -> Section:
    rows = []
    for board, stride, classes, hidden in ((BOARD, 1, 10, HIDDEN), ("icebreaker", 4, 4, (16,))):
        X, y = split.X[:256, ::stride], split.y[:256] % classes
        net = fpgafit.train(X, y, hidden, max_epochs=5, device="golden")
        peer_net = MLPClassifier(hidden, max_iter=5, random_state=0).fit(X, y)
        rows += [_inference_row(net, peer_net, X[:n], board, clocks[board]) for n in (1, 256)]
    return Section(
        "Inference",
        "Microseconds a sample, from the first word in to the last word out, beside the best of 50 "
        "calls of `MLPClassifier.predict`. For one sample that call is mostly Python's overhead.",
        ["board", "network", "samples at once", "core", "scikit-learn", "", "serial link adds"],
        rows,
    )


def defaults(split: Split) -> Target:
    start = time.perf_counter()
    fpgafit.train(split.X, split.y, HIDDEN)
    seconds = time.perf_counter() - start
    return Target("digits on `sim` with default settings, s", 60, seconds, at_most=True)


def run(clocks: dict[str, float]) -> list[Section]:
    """`clocks` are the trainer bitstreams' clocks, in MHz, by board."""
    splits = [Split.of(seed) for seed in TUNING_SPLITS]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        trained = training(clocks[BOARD], splits)
        trained.targets.append(defaults(splits[0]))
        return [trained, inference(clocks, splits[0])]
