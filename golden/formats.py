"""Number formats: where the binary point of a hardware word sits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Fixed:
    """A fixed-point word of `width` bits, `fraction` of them behind the binary point."""

    width: int
    fraction: int
    signed: bool = True

    @property
    def one(self) -> int:
        """The word that stands for 1.0; it may lie just outside the range."""
        return 1 << self.fraction

    @property
    def least(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def most(self) -> int:
        return (1 << (self.width - self.signed)) - 1

    def encode(self, values: ArrayLike) -> Ints:
        """The nearest words; a value out of range is an error, never a wrap."""
        words = np.rint(np.ldexp(np.asarray(values, np.float64), self.fraction))
        if not np.all((words >= self.least) & (words <= self.most)):
            raise OverflowError(f"a value does not fit {self}")
        return words.astype(np.int64)

    def decode(self, words: ArrayLike) -> Floats:
        return np.ldexp(np.asarray(words, np.float64), -self.fraction)
