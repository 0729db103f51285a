"""What the weight pipeline computes: the gradient's norm and the change to each weight."""

import numpy as np

from fpgafit.golden.arithmetic import lookup, round_shift, saturate
from fpgafit.golden.formats import Ints
from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer.recipe import Momentum

_EXP2_VALUES = lookup(f.EXP2, np.arange(f.LOG.one))
_LOG2_VALUES = lookup(f.LOG2, np.arange(1 << f.LOG2.argument_bits)).tolist()


def log2(total: int) -> int:
    """The logarithm of a whole number, in the `LOG` format; zero counts as one."""
    if total == 0:
        return 0
    exponent = total.bit_length() - 1
    fraction = (total << f.LOG2.argument_bits >> exponent) - (1 << f.LOG2.argument_bits)
    return exponent * f.LOG.one + int(_LOG2_VALUES[fraction])


def error_of(energy: int) -> int:
    """The error word for a sum of squared errors."""
    dropped = max(energy.bit_length() - f.ERROR_MANTISSA_BITS, 0)
    return f.error_word((energy >> dropped << dropped) / (1 << f.ENERGY_FRACTION))


def mantissas(gradient: Ints, shift: int) -> Ints:
    """The gradient in 16-bit words that share one exponent."""
    return saturate(round_shift(gradient, shift), f.WORD_BITS)


def damping(gradient: Ints) -> Ints:
    """The attenuation that multiplies each step by exp(-|g|)."""
    coarse = gradient >> (f.GRADIENT_FRACTION - f.DAMPING.fraction)
    size = np.minimum(coarse ^ (coarse >> 63), f.DAMPING.most)
    return size * f.LOG2_E_WORD >> f.LOG2_E.fraction


def steps(words: Ints, attenuation: Ints | int) -> Ints:
    """Mantissas times 2**-attenuation, in master bits."""
    attenuation = np.minimum(attenuation, f.MAX_ATTENUATION)
    products = words * _EXP2_VALUES[attenuation % f.LOG.one]
    places = f.EXP2.fraction - f.STEP_HEADROOM + (attenuation >> f.LOG.fraction)
    return round_shift(products >> (places - 1), 1)


class RandomWords:
    """Signed 16-bit words from a linear-feedback shift register."""

    def __init__(self, seed: int) -> None:
        self._state = seed

    def take(self, count: int) -> Ints:
        words = []
        for _ in range(count):
            state = self._state
            feedback = state ^ state << (f.RANDOM_BITS - f.RANDOM_TAP)
            words.append(state % (1 << f.WORD_BITS))
            fresh = (feedback >> (f.RANDOM_BITS - f.WORD_BITS)) % (1 << f.WORD_BITS)
            self._state = (state << f.WORD_BITS | fresh) % (1 << f.RANDOM_BITS)
        return np.array(words, np.uint16).astype(np.int16).astype(np.int64)


class Weights:
    """The weights under training, their momentum, and a copy to come back to."""

    def __init__(self, words: Ints) -> None:
        self.kept = words
        self.restore()

    def keep(self) -> None:
        self.kept = self.words

    def restore(self, step: Ints | int = 0) -> None:
        """Go to the kept weights, less `step`."""
        # Starting in the middle of the guard bits makes dropping them round to nearest.
        self._master = (self.kept << f.GUARD_BITS) + (1 << f.GUARD_BITS - 1)
        self._velocity = np.zeros_like(self._master)
        self.move(step, Momentum.NONE)

    def replace(self, step: Ints) -> None:
        """Go to zero, less `step`, and come to rest there."""
        self._master = np.zeros_like(self._master)
        self.move(step, Momentum.NONE)
        self.move(0, Momentum.NONE)

    def move(self, step: Ints | int, momentum: Momentum) -> None:
        velocity = self._velocity
        if momentum is Momentum.HIGH:
            carried = velocity - (velocity >> 3)
        else:
            carried = velocity >> 1 if momentum is Momentum.LOW else np.zeros_like(velocity)
        self._velocity = saturate(carried - step, f.MASTER.width)
        self._master = saturate(self._master + self._velocity, f.MASTER.width)
        self.words = self._master >> f.GUARD_BITS

    @property
    def clipped(self) -> bool:
        """Whether any weight is at the end of its range."""
        return bool(np.isin(self.words, (f.WEIGHT.least, f.WEIGHT.most)).any())
