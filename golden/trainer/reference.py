"""The four rules in float64, on a full batch: the check on the fixed-point model.

Nothing here is used to train a user's network. It shares only constants with the model.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fpgafit.golden.formats import Floats
from fpgafit.golden.trainer import recipe as r
from fpgafit.golden.trainer.formats import LOG
from fpgafit.golden.trainer.params import Topology

Trajectory = Iterator[Floats]
"""The weights after each step, without end."""


@dataclass(frozen=True)
class Problem:
    """A network's shape and its samples: a row each in `inputs` and `targets`."""

    topology: Topology
    inputs: Floats
    targets: Floats

    def activations(self, weights: Floats) -> list[Floats]:
        """The inputs, then each layer's outputs."""
        found = [self.inputs]
        layers = self.topology.split(weights)
        for layer in layers:
            sums = found[-1] @ layer[:, 1:].T + layer[:, 0]
            linear = self.topology.linear and layer is layers[-1]
            found.append(sums if linear else (1 + np.tanh(sums / 2)) / 2)
        return found

    def error(self, weights: Floats) -> float:
        """E = ½ Σ (output - target)²."""
        errors = (self.activations(weights)[-1] - self.targets).ravel()
        return float(errors @ errors) / 2

    def gradient(self, weights: Floats, reshaped: bool = False) -> Floats:
        """∇E; if `reshaped`, without the outputs' slopes and with four times the hidden units'."""
        *sources, outputs = self.activations(weights)
        deltas = outputs - self.targets
        if not (reshaped or self.topology.linear):
            deltas = deltas * outputs * (1 - outputs)
        parts: list[Floats] = []
        for layer, source in zip(self.topology.split(weights)[::-1], sources[::-1], strict=True):
            parts.insert(0, np.column_stack([deltas.sum(axis=0), deltas.T @ source]).ravel())
            deltas = deltas @ layer[:, 1:] * source * (1 - source) * (4 if reshaped else 1)
        return np.concatenate(parts)


def simple(problem: Problem, weights: Floats, rate: float = 0.5) -> Trajectory:
    """The paper's equation (1), with a constant rate."""
    while True:
        weights = weights - rate * problem.gradient(weights)
        yield weights


def superlinear(problem: Problem, weights: Floats, beta: float = 1, root: float = 3) -> Trajectory:
    """The paper's equation (5); `root` is its r."""
    while True:
        gradient = problem.gradient(weights)
        length = beta * problem.error(weights) ** (1 / root)
        weights = weights - length * np.exp(-np.abs(gradient)) * _unit(gradient)
        yield weights


def steepest(problem: Problem, weights: Floats) -> Trajectory:
    """Steepest descent, with the core's line search."""
    length = 0
    while True:
        weights, length = _search(problem, weights, length)
        yield weights


def accelerated(problem: Problem, draw: Callable[[], Floats]) -> Trajectory:
    """The safeguarded rule on its way to a goal. `draw` gives weights between -1 and 1."""
    patience, first = r.PATIENCE, True
    while True:
        weights = draw()
        problem.topology.split(weights)[0] *= _value(r.FIRST_SPREAD) / problem.topology.inputs
        if not first:
            yield weights  # A restart counts as a step.
        yield from _attempt(problem, weights, patience)
        patience, first = patience + patience // 4, False


def _attempt(problem: Problem, weights: Floats, patience: int) -> Trajectory:
    velocity = np.zeros_like(weights)
    gain, stall, mark, previous = 1.0, 0, np.inf, np.inf
    while True:
        error = problem.error(weights)
        if error > previous:
            gain, momentum = max(gain / _value(r.SHRINK), _value(r.LEAST_GAIN)), 1 / 2
        else:
            gain, momentum = min(gain * _value(r.REGAIN), 1), 7 / 8
        previous = error
        mark, stall = (error, 0) if error * _value(r.PROGRESS) < mark else (mark, stall + 1)
        if stall >= patience:
            return
        length = gain * (error / len(problem.inputs)) ** (1 / 3)
        velocity = momentum * velocity - length * _unit(problem.gradient(weights, reshaped=True))
        weights = weights + velocity
        yield weights


def _search(problem: Problem, weights: Floats, length: int) -> tuple[Floats, int]:
    direction, start = _unit(problem.gradient(weights)), problem.error(weights)

    def error_at(length: int) -> float:
        return problem.error(weights - _value(length) * direction)

    while (lowest := error_at(length)) >= start and length - LOG.one >= r.SHORTEST:
        length -= LOG.one
    for stride in r.SEARCH_STRIDES:
        while r.SHORTEST <= length + stride <= r.LONGEST:
            if (error := error_at(length + stride)) >= lowest:
                break
            length, lowest = length + stride, error
    return weights - _value(length) * direction, length


def _unit(vector: Floats) -> Floats:
    return vector / (np.sqrt(vector @ vector) or 1.0)


def _value(logarithm: int) -> float:
    return float(2 ** (logarithm / LOG.one))
