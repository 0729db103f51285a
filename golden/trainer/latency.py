"""The most cycles that the trainer takes, if its output stream is never held back."""

from itertools import pairwise

from fpgafit.golden.trainer.params import Topology, TrainerParams
from fpgafit.golden.trainer.recipe import Rule

RESCALINGS = 18
"""Passes over the gradient in one step: 17 to find its exponent, and one to move the weights."""

TRIALS = 190
"""Points that the line search can try between its shortest and its longest step."""


def forward_cycles(params: TrainerParams, topology: Topology) -> int:
    """One row of samples through the network. A unit takes a cycle a weight, or a cycle a lane."""
    layers = pairwise(topology.sizes)
    return 100 + sum(units * (max(fan_in, params.lanes) + 2) for fan_in, units in layers)


def prediction_cycles(params: TrainerParams, topology: Topology, queries: int = 1) -> int:
    """From the first word of up to `lanes` frames, sent back to back, to the last word out."""
    each = topology.inputs + params.lanes + 150 + 60 * topology.outputs
    return 200 + forward_cycles(params, topology) + queries * each


def training_cycles(
    params: TrainerParams,
    topology: Topology,
    samples: int,
    batch_size: int,
    max_epochs: int,
    rule: Rule = Rule.ACCELERATED,
) -> int:
    """From `command.train` until the core is idle."""
    batch_size = min(batch_size, samples)

    def rows(count: int) -> int:
        return (count + 2 * params.lanes - 2) // params.lanes  # A batch may begin in mid-row.

    weight_pass = topology.weights + params.lanes + 200
    forward_row = forward_cycles(params, topology) + 6 * topology.outputs + 200
    backward_weights = topology.weights - topology.inputs * topology.hidden[0]
    gradient_row = forward_row + backward_weights + 8 * topology.units + weight_pass + 200
    evaluation = rows(batch_size) * forward_row + weight_pass

    step = rows(batch_size) * gradient_row + 600
    if rule is not Rule.ACCELERATED:
        step += evaluation + RESCALINGS * weight_pass
    if rule is Rule.STEEPEST:
        step += TRIALS * (evaluation + weight_pass)
    review = rows(samples) * forward_row + 4 * weight_pass + 1000
    epoch = -(-samples // batch_size) * step + RESCALINGS * weight_pass + review
    return max_epochs * epoch + 2 * review
