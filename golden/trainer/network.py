"""What the lanes compute: the forward pass, the error and its gradient, bit for bit.

Sums over units and over samples are exact, so no result depends on the number of lanes.
"""

from functools import cached_property

import numpy as np

from fpgafit.golden.arithmetic import lookup, round_shift, saturate
from fpgafit.golden.formats import Ints
from fpgafit.golden.trainer.formats import (
    ACTIVATION,
    ALMOST_ONE,
    DELTA,
    ENERGY_FRACTION,
    LOG,
    SIGMOID,
    SUM,
    WEIGHT,
    WORD_BITS,
)
from fpgafit.golden.trainer.params import Topology
from fpgafit.golden.trainer.updater import error_of, log2

_SIGMOID_VALUES = lookup(SIGMOID, np.arange(1 << SIGMOID.argument_bits))


def sigmoid(sums: Ints) -> Ints:
    """The activations for weighted sums, which stop at the ends of the table."""
    return _SIGMOID_VALUES.take(sums - SUM.least, mode="clip")


def classify(outputs: Ints) -> Ints:
    """Each sample's class: its first largest output, or whether a lone output reaches one half."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] >= ACTIVATION.one // 2).astype(np.int64)
    return outputs.argmax(axis=1)


class Evaluation:
    """A forward pass over some samples: a row each, inputs first."""

    def __init__(self, topology: Topology, weights: Ints, samples: Ints) -> None:
        self._topology = topology
        self.samples = samples
        self._layers = topology.split(weights)
        self._activations = [samples[:, : topology.inputs]]
        for layer in self._layers:
            exact = self._activations[-1] @ layer[:, 1:].T + layer[:, 0] * ACTIVATION.one
            if topology.linear and layer is self._layers[-1]:
                self._activations.append(_narrow(exact, WEIGHT.fraction))
            else:
                self._activations.append(sigmoid(round_shift(exact, ACTIVATION.fraction)))
        self.outputs = self._activations[-1]

    @property
    def error(self) -> int:
        """The error word of E = ½ Σ (output - target)²."""
        return error_of(self._energy)

    @property
    def log_error(self) -> int:
        return log2(self._energy) - ENERGY_FRACTION * LOG.one

    def gradient(self, reshaped: bool = False) -> Ints:
        """The gradient of the error, in the order of the weights.

        If `reshaped`, a sigmoid output's slope is left out, and a hidden unit's is taken four times
        over, so that it peaks at 1.
        """
        deltas = saturate(self._errors << (DELTA.fraction - ACTIVATION.fraction), WORD_BITS)
        if not (reshaped or self._topology.linear):
            deltas = _times_slope(deltas, self.outputs, boost=False)
        parts: list[Ints] = []
        for depth in reversed(range(len(self._layers))):
            sources = self._activations[depth]
            part = np.empty_like(self._layers[depth])
            part[:, 0] = deltas.sum(axis=0) * ACTIVATION.one
            part[:, 1:] = deltas.T @ sources
            parts.insert(0, part.ravel())
            if depth:
                blame = _narrow(deltas @ self._layers[depth][:, 1:], WEIGHT.fraction)
                deltas = _times_slope(blame, sources, boost=reshaped)
        return np.concatenate(parts)

    @cached_property
    def _energy(self) -> int:
        errors = saturate(self._errors, WORD_BITS).ravel()
        return int(errors @ errors)

    @cached_property
    def _errors(self) -> Ints:
        topology = self._topology
        targets = self.samples[:, topology.inputs :]
        if topology.labelled:
            classes = np.arange(topology.classes - topology.outputs, topology.classes)
            targets = (targets == classes) * ACTIVATION.one
        return self.outputs - targets


def _narrow(exact: Ints, places: int) -> Ints:
    return saturate(round_shift(exact, places), WORD_BITS)


def _times_slope(deltas: Ints, activations: Ints, boost: bool) -> Ints:
    """deltas · y · (1 - y), as two rounded products."""
    partial = round_shift(deltas * activations, ACTIVATION.fraction)
    rest = np.maximum(ALMOST_ONE - activations, 0)
    return _narrow(partial * rest, (WEIGHT if boost else ACTIVATION).fraction)
