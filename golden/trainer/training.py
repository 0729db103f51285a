"""A training run, bit for bit: the decisions that the core's microcode makes.

Scalars are whole numbers, and every length, norm and gain is a logarithm in the `LOG` format.
"""

from collections.abc import Iterator

import numpy as np

from fpgafit.golden.formats import Ints
from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer import recipe as r
from fpgafit.golden.trainer.network import Evaluation
from fpgafit.golden.trainer.params import Topology
from fpgafit.golden.trainer.recipe import Momentum, Outcome, Rule, Settings
from fpgafit.golden.trainer.rules import Stepper
from fpgafit.golden.trainer.updater import RandomWords, Weights, log2, steps


class Training:
    """One run, from the first weights to the stopping test. Iterating does an epoch at a time."""

    def __init__(
        self,
        topology: Topology,
        settings: Settings,
        samples: Ints,
        start: Ints,
        random: RandomWords,
    ) -> None:
        self.weights = Weights(start)
        self.outcome = Outcome.RUNNING
        self.error = f.INFINITY
        self.epochs = self.steps = 0
        self.abort = False

        self._topology, self._settings, self._samples = topology, settings, samples
        self._stepper = Stepper(topology, settings, self.weights)
        self._random = random
        self._accelerated = settings.rule is Rule.ACCELERATED
        self._full = settings.batch_size >= len(samples)
        self._log_samples = log2(len(samples))
        self._best = f.INFINITY
        self._patience = r.PATIENCE if self._accelerated else r.PUBLISHED_PATIENCE
        self._retries = r.RETRIES if self._accelerated and self._full else 0

    def __iter__(self) -> Iterator[int]:
        """The error word after each epoch."""
        settings = self._settings
        self._start_afresh()
        if self._accelerated and not (self._full or settings.resume) and settings.max_epochs:
            self._log_mean = -f.LOG.one  # Random weights are not worth a pass to measure.
        else:
            self._evaluate()
        while not (outcome := self._review()):
            if self._accelerated and self._stall >= self._patience:
                self._patience += self._patience >> 2
                self._retries -= 1
                self._start_afresh()
                self.steps += 1
            else:
                self._pass()
            self.epochs += 1
            if settings.hurry and self.epochs == settings.max_epochs:
                self.error = f.INFINITY
                return self._conclude(Outcome.EPOCH_LIMIT)
            self._evaluate()
            yield self.error
        if self._accelerated:
            self.error = self._best
            self.weights.restore()
        return self._conclude(outcome)

    def _start_afresh(self) -> None:
        """Forget the progress so far and, unless resuming, the weights."""
        self._gain = self._stall = 0
        self._mark = self._previous = f.INFINITY
        self._stepper.forget_norm()
        if self._settings.resume:
            return
        parts: list[Ints] = []
        for units, columns in self._topology.shapes:
            attenuation = r.UNIT_SPREAD
            if self._accelerated and not parts:
                attenuation += log2(columns - 1) - r.FIRST_SPREAD
            parts.append(steps(self._random.take(units * columns), attenuation))
        self.weights.replace(np.concatenate(parts))

    def _evaluate(self) -> None:
        self._evaluation = Evaluation(self._topology, self.weights.words, self._samples)
        self.error = self._evaluation.error
        self._log_mean = self._evaluation.log_error - self._log_samples

    def _review(self) -> Outcome:
        """Take note of the latest error, and say whether to stop."""
        settings = self._settings
        if self._accelerated and self.error < self._best:
            self._best = self.error
            self.weights.keep()
        if self.error > self._previous:
            self._gain, self._momentum = max(self._gain - r.SHRINK, r.LEAST_GAIN), Momentum.LOW
        else:
            self._gain, self._momentum = min(self._gain + r.REGAIN, 0), Momentum.HIGH
        self._previous = self.error
        self._stall += 1
        if self.error != f.INFINITY and self._log_mean + r.PROGRESS < self._mark:
            self._mark, self._stall = self._log_mean, 0

        if self.error < settings.goal:
            return Outcome.CONVERGED
        if not settings.goal and self._settled():
            return Outcome.SETTLED
        if self.epochs == settings.max_epochs:
            return Outcome.EPOCH_LIMIT
        return Outcome.ABORTED if self.abort and self.epochs else Outcome.RUNNING

    def _settled(self) -> bool:
        if self._log_mean < (r.FLOOR_LABELS if self._topology.labelled else r.FLOOR_VALUES):
            return True
        early = self.epochs < self._settings.max_epochs >> 1
        may_retry = self._retries > 0 and early and not self._settings.resume
        return self._stall >= self._patience and not may_retry

    def _pass(self) -> None:
        """One step for each batch. Odd epochs go backwards, to even out the shrinking steps."""
        samples, size = self._samples, self._settings.batch_size
        starts = range(0, len(samples), size)
        length = self._stepper.length(self._log_mean) + self._gain
        left = len(samples)
        for start in reversed(starts) if self.epochs % 2 else starts:
            batch = samples[start : start + size]
            if self._full:
                evaluation = self._evaluation
            else:
                evaluation = Evaluation(self._topology, self.weights.words, batch)
            if not self._accelerated:
                self._stepper.published(evaluation)
            elif self._full:
                self._stepper.accelerated(evaluation, length, self._momentum)
            else:
                self._stepper.streamed(evaluation, length + log2(left) - self._log_samples)
            left -= len(batch)
            self.steps += 1

    def _conclude(self, outcome: Outcome) -> None:
        overflow = self.weights.clipped and outcome is not Outcome.CONVERGED
        self.outcome = Outcome.OVERFLOW if overflow else outcome
