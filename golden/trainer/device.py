"""The trainer core at transaction level: registers, frames in and frames out."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from fpgafit.golden.arithmetic import saturate
from fpgafit.golden.device import Device
from fpgafit.golden.formats import Ints
from fpgafit.golden.registers import Image, Words, as_words
from fpgafit.golden.trainer.formats import WORD_BITS
from fpgafit.golden.trainer.network import Evaluation, classify
from fpgafit.golden.trainer.params import Topology, TrainerParams
from fpgafit.golden.trainer.recipe import Outcome, Rule, Settings
from fpgafit.golden.trainer.registers import has_weights, register_map
from fpgafit.golden.trainer.scaling import scale
from fpgafit.golden.trainer.training import Training
from fpgafit.golden.trainer.updater import RandomWords


class TrainerDevice(Device):
    """Answers as `TrainerCore` does, bit for bit, but counts no cycles."""

    def __init__(self, params: TrainerParams, image: Image | None = None) -> None:
        super().__init__(register_map(params), image)
        self._params = params
        self._samples: deque[Ints] = deque()
        self._has_weights = has_weights(self.map, image)
        self._random = RandomWords(self["seed"])
        self._training: Training | None = None
        self._job: Iterator[None] = iter(())

    def written(self, name: str) -> None:
        if self["control.abort"] and self._training:
            self._training.abort = True
        if name in ("layers", "retain") or self["command.forget"]:
            self._samples.clear()
            self["samples"] = 0
        if name in ("layers", "weights"):
            self._has_weights = name == "weights"
            self.windows["weights"][:] = as_words(self._stored_weights())
        if name == "seed":
            self._random = RandomWords(self["seed"])
        if self["command.train"]:
            self._start_training()

    def receive(self, frame: Words) -> None:
        topology = self._topology()
        if not topology.inputs or not (self["append"] or self._has_weights):
            self["status.not_loaded"] = 1
            return
        columns = topology.columns if self["append"] else topology.inputs
        scaled = min(len(frame), topology.inputs if topology.labelled else columns)
        exact = scale(frame[:scaled], self.windows["scaling"][:scaled])
        words = saturate(exact, WORD_BITS)
        self["status.clipped"] |= bool((words != exact).any())
        if len(frame) != columns:
            self["status.short_frame" if len(frame) < columns else "status.long_frame"] = 1
        elif not self["append"]:
            self._predict(topology, words)
        elif topology.labelled and frame[-1] >= topology.classes:
            self["status.bad_label"] = 1
        else:
            self._samples.append(np.concatenate([words, frame[scaled:]]))
            if len(self._samples) > min(self["retain"], self._params.capacity(topology)):
                self._samples.popleft()
            self["samples"] = len(self._samples)

    def advance(self) -> None:
        next(self._job, None)

    def _topology(self) -> Topology:
        hidden = (self["layers.hidden1"], self["layers.hidden2"])
        return Topology(
            self["layers.inputs"],
            hidden if hidden[1] else hidden[:1],
            self["layers.outputs"],
            bool(self["layers.labelled"]),
            bool(self["layers.linear"]),
        )

    def _stored_weights(self) -> Ints:
        return self.windows["weights"].astype(np.int16).astype(np.int64)

    def _fits(self, topology: Topology) -> bool:
        fits = topology.weights <= self._params.max_weights
        self["status.too_large"] |= not fits
        return fits

    def _predict(self, topology: Topology, inputs: Ints) -> None:
        if self._fits(topology):
            outputs = Evaluation(topology, self._stored_weights(), inputs[None]).outputs
            self._reply(np.append(outputs, classify(outputs)) if topology.labelled else outputs)
            self["status.done"] = 1

    def _start_training(self) -> None:
        topology = self._topology()
        settings = Settings(
            rule=Rule(self["method.rule"]),
            resume=bool(self["method.resume"]),
            hurry=bool(self["method.hurry"]),
            **{name: self[name] for name in Settings.WORDS},
        )
        if not self._samples or (settings.resume and not self._has_weights):
            self["status.not_loaded"] = 1
        elif self._fits(topology):
            start = self._stored_weights()[: topology.weights]
            self._training = Training(
                topology, settings, np.array(self._samples), start, self._random
            )
            self._job = self._train(self._training, settings.report_every)
            self["status.busy"], self["outcome"] = 1, Outcome.RUNNING

    def _train(self, training: Training, report_every: int) -> Iterator[None]:
        errors = []
        for error in training:
            self["epochs"], self["steps"] = training.epochs, training.steps
            if report_every:
                errors.append(error)
                if len(errors) == report_every:
                    self._reply(np.array([*errors, Outcome.RUNNING]))
                    errors.clear()
            yield
        if report_every:
            self._reply(np.array([*errors, training.outcome]))
        weights = training.weights.words
        self.windows["weights"][: len(weights)] = as_words(weights)
        self._has_weights = True
        self["outcome"], self["error"] = training.outcome, training.error
        self["epochs"], self["steps"] = training.epochs, training.steps
        self["status.busy"], self["status.done"] = 0, 1

    def _reply(self, words: Ints) -> None:
        self.replies.append(as_words(words).astype(np.uint64))
