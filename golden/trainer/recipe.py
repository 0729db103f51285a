"""The training rules, their settings, and the constants that the model and the microcode share."""

from dataclasses import dataclass
from enum import IntEnum

from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer.formats import log_word


class Rule(IntEnum):
    """How a gradient becomes a step."""

    ACCELERATED = 0
    SUPERLINEAR = 1
    STEEPEST = 2
    SIMPLE = 3


class Outcome(IntEnum):
    """Why training stopped."""

    RUNNING = 0
    CONVERGED = 1
    SETTLED = 2
    EPOCH_LIMIT = 3
    OVERFLOW = 4
    ABORTED = 5


class Momentum(IntEnum):
    """How much of the last step is carried into the next: none, 1/2 or 7/8."""

    NONE = 0
    LOW = 1
    HIGH = 2


@dataclass(frozen=True)
class Settings:
    """The registers that steer one training run, as words."""

    rule: Rule = Rule.ACCELERATED
    resume: bool = False
    hurry: bool = False  # Leave out the measurement after the last epoch allowed.
    goal: int = 0  # An error word; zero means "until progress settles".
    max_epochs: int = 1000
    batch_size: int = 16
    log_step: int = 0  # log2 of β, or of the rate.
    power: int = round(f.POWER.one / 3)
    report_every: int = 0

    WORDS = ("goal", "max_epochs", "batch_size", "log_step", "power", "report_every")
    """The settings that are registers of the same name; the others are fields of `method`."""


FIRST_SEED = 0x2545F491

# The gradient's shared exponent is moved until the mantissas' norm has this many bits.
NORM_BITS_LEAST, NORM_BITS_AIM, NORM_BITS_MOST = 11, 12, 13
FIRST_SHIFT = 21  # Too high costs one more pass over the gradient; too low can cost several.

# attenuation = log2(norm of the mantissas) - log2(step length) - STEP_BIAS
STEP_BIAS = (f.MASTER.fraction - f.STEP_HEADROOM) * f.LOG.one
# The attenuation that turns random words into weights between -1 and 1.
UNIT_SPREAD = (f.WORD_BITS - 1) * f.LOG.one - STEP_BIAS

# The line search of `steepest` moves the length by factors of 2, then √2, then its root.
SEARCH_STRIDES = tuple(sign * (f.LOG.one >> halving) for halving in range(3) for sign in (1, -1))
SHORTEST, LONGEST = log_word(2**-9), log_word(8)

# Without a goal, training settles when the error has not fallen by 3% for this many epochs,
PROGRESS = log_word(1.03)
PATIENCE, PUBLISHED_PATIENCE = 15, 250
# or when the mean error of a sample is this small.
FLOOR_LABELS, FLOOR_VALUES = log_word(2**-9), log_word(2**-20)

# The safeguards of `accelerated`, all as logarithms.
FIRST_SPREAD = log_word(4)  # First-layer weights start within ± this / inputs.
# A mini-batch step is longer than β · (mean error)^(1/r) by this times the weights^¼.
LENGTH_LABELS, LENGTH_VALUES = log_word(0.5), log_word(0.2)
SHRINK, REGAIN = log_word(1 / 0.8), log_word(1.05)
LEAST_GAIN = log_word(2**-10)
NORM_DECAY = log_word(2**0.5)  # How fast the norm that scales a mini-batch may fall.
RETRIES = 9  # Restarts of a full-batch run that has no goal.
