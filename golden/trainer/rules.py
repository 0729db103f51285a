"""One step of each training rule, bit for bit. Lengths and norms are logarithms."""

from fpgafit.golden.formats import Ints
from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer import recipe as r
from fpgafit.golden.trainer.network import Evaluation
from fpgafit.golden.trainer.params import Topology
from fpgafit.golden.trainer.recipe import Momentum, Rule, Settings
from fpgafit.golden.trainer.updater import Weights, damping, log2, mantissas, steps


class Stepper:
    """Moves the weights downhill from where an `Evaluation` found them."""

    def __init__(self, topology: Topology, settings: Settings, weights: Weights) -> None:
        self._topology, self._settings, self._weights = topology, settings, weights
        self._shift = r.FIRST_SHIFT  # The exponent that the gradient's mantissas share.
        self._search_length = 0
        self._recent_norm: int | None = None
        self._mini_length = (r.LENGTH_LABELS if topology.labelled else r.LENGTH_VALUES) + (
            log2(topology.weights) >> 2
        )

    def length(self, log_error: int) -> int:
        """β · E^(1/r)."""
        power = (max(log_error, f.LOG.least) * self._settings.power) >> f.POWER.fraction
        return self._settings.log_step + power

    def published(self, evaluation: Evaluation) -> None:
        """A step of `simple`, `superlinear` or `steepest`."""
        gradient = evaluation.gradient()
        words, norm = self._normalise(gradient)
        if self._settings.rule is Rule.STEEPEST:
            self._search(evaluation, words, norm)
        elif self._settings.rule is Rule.SUPERLINEAR:
            attenuation = _attenuation(norm, self.length(evaluation.log_error))
            self._weights.move(steps(words, attenuation + damping(gradient)), Momentum.NONE)
        else:
            exponent = (self._shift - f.GRADIENT_FRACTION) * f.LOG.one
            attenuation = _attenuation(0, self._settings.log_step + exponent)
            self._weights.move(steps(words, attenuation), Momentum.NONE)

    def accelerated(self, evaluation: Evaluation, length: int, momentum: Momentum) -> None:
        """A full-batch step of `accelerated`."""
        words, norm = self._normalise(evaluation.gradient(reshaped=True))
        self._weights.move(steps(words, _attenuation(norm, length)), momentum)

    def streamed(self, evaluation: Evaluation, length: int) -> None:
        """A mini-batch step of `accelerated`.

        It is divided by the norm of recent gradients instead of its own, so the core can move each
        weight in the very cycle in which its gradient appears.
        """
        gradient = evaluation.gradient(reshaped=True)
        if self._recent_norm is None:
            self._recent_norm = self._normalise(gradient)[1] + self._shift * f.LOG.one
        self._shift = max((self._recent_norm >> f.LOG.fraction) - r.NORM_BITS_AIM, 0)
        exponent = self._shift * f.LOG.one
        words = mantissas(gradient, self._shift)
        attenuation = _attenuation(self._recent_norm - exponent, length + self._mini_length)
        self._weights.move(steps(words, attenuation), Momentum.LOW)
        self._recent_norm = max(self._recent_norm - r.NORM_DECAY, _norm(words) + exponent)

    def forget_norm(self) -> None:
        self._recent_norm = None

    def _normalise(self, gradient: Ints) -> tuple[Ints, int]:
        """The gradient's mantissas and their norm, once they fill their words unclipped."""
        while True:
            words = mantissas(gradient, self._shift)
            norm = _norm(words)
            bits = norm >> f.LOG.fraction
            if bits > r.NORM_BITS_MOST:
                self._shift += r.NORM_BITS_MOST + 1 - r.NORM_BITS_LEAST
            elif bits < r.NORM_BITS_LEAST and self._shift:
                self._shift = max(self._shift + bits - r.NORM_BITS_AIM, 0)
            else:
                return words, norm

    def _search(self, evaluation: Evaluation, words: Ints, norm: int) -> None:
        """Shorten the last step until the error falls, then walk to the lowest on the line."""

        def error_at(length: int) -> int:
            self._weights.restore(steps(words, _attenuation(norm, length)))
            return Evaluation(self._topology, self._weights.words, evaluation.samples).error

        self._weights.keep()
        length = self._search_length
        while (lowest := error_at(length)) >= evaluation.error and length >= r.SHORTEST + f.LOG.one:
            length -= f.LOG.one
        for stride in r.SEARCH_STRIDES:
            while r.SHORTEST <= length + stride <= r.LONGEST:
                if (error := error_at(length + stride)) >= lowest:
                    break
                length, lowest = length + stride, error
        self._weights.restore(steps(words, _attenuation(norm, length)))
        self._search_length = length


def _norm(words: Ints) -> int:
    return log2(int(words @ words)) >> 1


def _attenuation(norm: int, length: int) -> int:
    """What turns mantissas of this norm into a step of this length."""
    return min(max(norm - length - r.STEP_BIAS, 0), f.MAX_ATTENUATION)
