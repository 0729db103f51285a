"""Microcode for a training run: starts and restarts, epochs, reports and the stopping test."""

from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer import recipe as r
from fpgafit.golden.trainer.recipe import Momentum, Outcome
from fpgafit.hdl.trainer import sweeps
from fpgafit.hdl.trainer.assembler import Assembler, Expression, Label, Test, read
from fpgafit.hdl.trainer.isa import Input, Output, Wait
from fpgafit.hdl.trainer.microcode.datapath import ACCELERATED, Datapath
from fpgafit.hdl.trainer.microcode.rules import Rules
from fpgafit.hdl.trainer.updater import Base, mode


def send(asm: Assembler, value: Expression | int, last: bool = False) -> None:
    """Put a word on the output stream. The accumulator holds it until it is taken."""
    asm.write(Output.SEND_LAST if last else Output.SEND, value, Wait.NOTHING)
    asm.write(Output.NOWHERE, None, Wait.STREAM)


class Training:
    """`run` trains on the samples that the datapath has counted."""

    def __init__(self, asm: Assembler, path: Datapath) -> None:
        self.asm, self.path, self.rules = asm, path, Rules(asm, path)
        self._epochs, self._outcome, self._unreported = (asm.variable() for _ in range(3))
        self._start, self._left, self._length = (asm.variable() for _ in range(3))
        self._goal, self._max_epochs, self._batch, self._report_every = (
            asm.settings[name] for name in ("goal", "max_epochs", "batch_size", "report_every")
        )
        self._log_samples, self._log_mean, self._best, self._previous, self._mark = (
            asm.variable() for _ in range(5)
        )
        self._gain, self._stall, self._patience, self._retries = (asm.variable() for _ in range(4))
        self._full = self._batch >= path.samples
        self._stop = Label()

    def run(self) -> None:
        """Not a routine, to leave the stack to the rules."""
        asm = self.asm
        stepped, conclude = Label(), Label()
        self._begin()
        with asm.loop():
            self._take_note()
            self._test()
            with asm.when(ACCELERATED, self._stall >= self._patience):
                self._patience.set((self._patience >> 2) + self._patience)
                self._retries.set(self._retries - 1)
                asm.call(self._start_afresh)
                asm.write(Output.STEP, None, Wait.NOTHING)
                asm.jump(stepped)
            self._pass()
            asm.place(stepped)
            self._epochs.set(self._epochs + 1)
            asm.write(Output.EPOCH, None, Wait.NOTHING)
            with asm.when(read(Input.HURRY), self._epochs.equals(self._max_epochs)):
                self.path.error.set(f.INFINITY)
                self._outcome.set(Outcome.EPOCH_LIMIT)
                asm.jump(conclude)
            asm.call(self._evaluate)
            self._report()
        asm.place(self._stop)
        self._choose_weights()
        asm.place(conclude)
        self._conclude()

    def _begin(self) -> None:
        asm, path = self.asm, self.path
        asm.write(Output.BEGIN, None, Wait.NOTHING)
        path.find_samples()
        self.rules.begin()
        self._log_samples.set(path.log2(path.samples))
        for variable in (self._epochs, self._unreported, self._retries):
            variable.set(0)
        for variable in (self._best, path.error):
            variable.set(f.INFINITY)
        self._patience.set(r.PUBLISHED_PATIENCE)
        with asm.when(ACCELERATED):
            self._patience.set(r.PATIENCE)
            with asm.when(self._full, ~read(Input.RESUME)):
                self._retries.set(r.RETRIES)
        with asm.when(read(Input.RESUME)):
            asm.call(path.keep)
            asm.call(path.restore)
        asm.call(self._start_afresh)

        measured = Label()
        with asm.when(ACCELERATED, ~self._full, ~read(Input.RESUME), self._max_epochs):
            self._log_mean.set(-f.LOG.one)
            asm.jump(measured)
        asm.call(self._evaluate)
        asm.place(measured)

    def _start_afresh(self) -> None:
        asm, path = self.asm, self.path
        for variable in (self._gain, self._stall):
            variable.set(0)
        for variable in (self._mark, self._previous):
            variable.set(f.INFINITY)
        self.rules.forget_norm()
        with asm.when(read(Input.RESUME)):
            asm.leave()
        path.configure(Output.ATTENUATION, r.UNIT_SPREAD)
        with asm.when(ACCELERATED):
            first = path.log2(read(Input.INPUTS)) + (r.UNIT_SPREAD - r.FIRST_SPREAD)
            path.configure(Output.ATTENUATION, first)
        path.configure(Output.MODE, mode(random=1, move=1, base=Base.ZERO))
        asm.write(Output.MASK, 0, Wait.WALKER)
        for layer in sweeps.LAYERS:
            path.sweep(sweeps.gradient(layer))
            path.configure(Output.ATTENUATION, r.UNIT_SPREAD)
        path.update(f.MAX_ATTENUATION, move=1)  # Come to rest.

    def _evaluate(self) -> None:
        path = self.path
        path.start.set(0)
        path.count.set(path.samples)
        self.asm.call(path.evaluate)
        self._log_mean.set(path.log_error - self._log_samples)

    def _take_note(self) -> None:
        asm, path, gain = self.asm, self.path, self._gain
        with asm.when(ACCELERATED, path.error < self._best):
            self._best.set(path.error)
            asm.call(path.keep)
        self.rules.momentum.set(mode(momentum=Momentum.HIGH))
        gain.set(gain + r.REGAIN)
        with asm.when(self._previous < path.error):
            self.rules.momentum.set(mode(momentum=Momentum.LOW))
            gain.set(gain - (r.REGAIN + r.SHRINK))
        path.clamp(gain, r.LEAST_GAIN, 0)
        self._previous.set(path.error)
        self._stall.set(self._stall + 1)
        with asm.when(path.error < f.INFINITY, self._log_mean + r.PROGRESS < self._mark):
            self._mark.set(self._log_mean)
            self._stall.set(0)

    def _test(self) -> None:
        asm, labelled = self.asm, read(Input.LABELLED)
        self._stop_if(Outcome.CONVERGED, self.path.error < self._goal)
        with asm.when(~self._goal):
            self._stop_if(Outcome.SETTLED, labelled, self._log_mean < r.FLOOR_LABELS)
            self._stop_if(Outcome.SETTLED, self._log_mean < r.FLOOR_VALUES)
            with asm.when(self._stall >= self._patience):
                self._stop_if(Outcome.SETTLED, self._retries < 1)
                self._stop_if(Outcome.SETTLED, (self._max_epochs >> 1) - self._epochs < 1)
        self._stop_if(Outcome.EPOCH_LIMIT, self._max_epochs.equals(self._epochs))
        self._stop_if(Outcome.ABORTED, read(Input.ABORT), self._epochs)

    def _stop_if(self, outcome: Outcome, *tests: Test | Expression) -> None:
        with self.asm.when(*tests):
            self._outcome.set(outcome)
            self.asm.jump(self._stop)

    def _pass(self) -> None:
        asm, path, start, batch = self.asm, self.path, self._start, self._batch
        backwards = self._epochs & 1
        self._length.set(self.rules.length_for(self._log_mean) + self._gain)
        self._left.set(path.samples)
        start.set(0)
        with asm.when(backwards), asm.loop(start + batch < path.samples):
            start.set(start + batch)
        with asm.loop(self._left):
            path.start.set(start)
            path.count.set(path.samples - start)
            with asm.when(path.count >= batch):
                path.count.set(batch)
            self._step()
            asm.write(Output.STEP, None, Wait.NOTHING)
            self._left.set(self._left - path.count)
            start.set(start + batch)
            with asm.when(backwards):
                start.set(path.start - batch)

    def _step(self) -> None:
        asm, rules, stepped = self.asm, self.rules, Label()
        with asm.when(ACCELERATED, ~self._full):
            rules.length.set(self.path.log2(self._left) - self._log_samples + self._length)
            rules.streamed()
            asm.jump(stepped)
        with asm.when(ACCELERATED):
            rules.length.set(self._length)
            rules.accelerated()
            asm.jump(stepped)
        with asm.when(~self._full):
            asm.call(self.path.evaluate)
        rules.published(stepped)
        asm.place(stepped)

    def _report(self) -> None:
        asm, unreported = self.asm, self._unreported
        with asm.when(self._report_every):
            send(asm, self.path.error)
            unreported.set(unreported + 1)
            with asm.when(self._report_every.equals(unreported)):
                unreported.set(0)
                send(asm, Outcome.RUNNING, last=True)

    def _choose_weights(self) -> None:
        """The best or the last. Either way they pass the updater, which sees if any is clipped."""
        asm, path = self.asm, self.path
        with asm.when(ACCELERATED):
            path.error.set(self._best)
        with asm.when(~ACCELERATED):
            asm.call(path.keep)
        asm.call(path.restore)

    def _conclude(self) -> None:
        asm, path, outcome = self.asm, self.path, self._outcome
        with asm.when(path.reading(Input.CLIPPED), ~outcome.equals(Outcome.CONVERGED)):
            outcome.set(Outcome.OVERFLOW)
        asm.write(Output.ERROR, path.error, Wait.NOTHING)
        asm.write(Output.OUTCOME, outcome, Wait.NOTHING)
        with asm.when(self._report_every):
            send(asm, outcome, last=True)
