"""What a trainer core is built with, and which networks and data sets it then holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

from fpgafit.golden.errors import InputError
from fpgafit.golden.trainer.formats import WORD_BITS

MAX_LANE_WORDS = 16384  # An SPRAM.
UP5K_SPRAMS = 4


@dataclass(frozen=True)
class Topology:
    """A network's layer sizes and kind of output, all of which are set at run time."""

    inputs: int
    hidden: tuple[int, ...]
    outputs: int
    labelled: bool = True  # A sample ends in one class number, not in a target for each output.
    linear: bool = False  # The outputs have no sigmoid.

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.inputs, *self.hidden, self.outputs)

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's weights, in memory order: a row a unit, with the bias first."""
        return [(units, 1 + fan_in) for fan_in, units in pairwise(self.sizes)]

    @property
    def weights(self) -> int:
        return sum(units * columns for units, columns in self.shapes)

    @property
    def units(self) -> int:
        return sum(self.hidden) + self.outputs

    @property
    def classes(self) -> int:
        """One output tells two classes apart; more classes have an output each."""
        return max(self.outputs, 2)

    @property
    def columns(self) -> int:
        """The words in a training sample."""
        return self.inputs + (1 if self.labelled else self.outputs)

    def split(self, weights: NDArray[Any]) -> list[NDArray[Any]]:
        """Views of the flat weights, one matrix a layer."""
        layers, start = [], 0
        for units, columns in self.shapes:
            layers.append(weights[start : start + units * columns].reshape(units, columns))
            start += units * columns
        return layers


@dataclass(frozen=True)
class TrainerParams:
    """The size of a trainer core.

    Each lane works on one sample at a time and has `lane_words` words of memory. They hold an
    activation and a delta for every unit, one sample to predict, and then rows of training samples.
    """

    lanes: int
    lane_words: int
    max_weights: int
    max_samples: int
    max_inputs: int
    max_hidden: int
    max_outputs: int
    spram: bool = False  # Put each lane's memory in an iCE40 UltraPlus SPRAM.
    fast_clock: bool = True  # Spend flip-flops on reaching 100 MHz. No result depends on it.

    def __post_init__(self) -> None:
        if self.lanes not in (2, 4, 8, 16, 32, 64):
            raise InputError(f"lanes must be 2, 4, 8, 16, 32 or 64, not {self.lanes}")
        smallest_memory = 4 * self.max_hidden + 3 * self.max_outputs + 2 * self.max_inputs
        limits = {
            "max_inputs": (2, 255),
            "max_hidden": (2, 255),
            "max_outputs": (2, 63),
            "max_samples": (self.lanes, 16383),
            "max_weights": (max(self.max_outputs, 16), 16384),
            "lane_words": (smallest_memory, MAX_LANE_WORDS),
        }
        for name, (least, most) in limits.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} must be {least} to {most}, not {getattr(self, name)}")

    @property
    def max_columns(self) -> int:
        return self.max_inputs + self.max_outputs

    @property
    def sample_bits(self) -> int:
        return self.max_samples.bit_length()

    @property
    def gradient_bits(self) -> int:
        """Wide enough that no sum over a batch can overflow."""
        return 2 * WORD_BITS - 1 + self.sample_bits

    @property
    def total_bits(self) -> int:
        """Wide enough for every squared error of a data set, or every squared mantissa."""
        terms = max(self.max_samples * self.max_outputs, self.max_weights)
        return 2 * WORD_BITS - 2 + terms.bit_length()

    def capacity(self, topology: Topology) -> int:
        """How many samples the core keeps for this network.

        One more slot receives the next sample, so that a faulty frame destroys nothing.
        """
        rows = (self.lane_words - 2 * topology.units - topology.inputs) // topology.columns
        return min(rows * self.lanes - 1, self.max_samples)

    def exceeded(self, topology: Topology, samples: int = 0) -> str | None:
        """The first limit that a network and its samples break, in words; None if they fit."""
        needs = [
            (topology.inputs, self.max_inputs, "inputs"),
            (max(topology.hidden), self.max_hidden, "units in a hidden layer"),
            (topology.outputs, self.max_outputs, "outputs"),
            (topology.weights, self.max_weights, "weights"),
            (samples, self.capacity(topology), f"samples for a {topology} network"),
        ]
        broken = (f"at most {most} {what}, not {need}" for need, most, what in needs if need > most)
        return next(broken, None)


def resized(
    preset: TrainerParams,
    lanes: int | None = None,
    max_rows: int | None = None,
    max_columns: int | None = None,
) -> TrainerParams:
    """A preset with another lane count, or room for `max_rows` samples of `max_columns` inputs."""
    if lanes is max_rows is max_columns is None:
        return preset
    lanes = preset.lanes if lanes is None else lanes
    inputs = preset.max_inputs if max_columns is None else max(max_columns, 2)
    samples = preset.max_samples if max_rows is None else max_rows
    if min(lanes, samples, 1 if max_columns is None else max_columns) < 1:
        raise InputError("lanes, max_rows and max_columns must be positive")
    words = 4 * preset.max_hidden + 3 * preset.max_outputs + 2 * inputs
    if max_rows is None:
        words = max(words, min(preset.lanes * preset.lane_words // lanes, MAX_LANE_WORDS))
    else:
        words += samples // lanes * (inputs + 1)
    if words > MAX_LANE_WORDS:
        raise InputError(f"{samples} samples of {inputs} inputs need more than {lanes} lanes")
    return replace(
        preset,
        lanes=lanes,
        lane_words=1 << (words - 1).bit_length(),
        max_samples=max(samples, lanes),
        max_inputs=inputs,
        spram=preset.spram and lanes <= UP5K_SPRAMS,
    )
