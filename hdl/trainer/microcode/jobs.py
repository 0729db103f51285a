"""Microcode that waits for a job, checks it, and answers predictions."""

from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.trainer import sweeps
from fpgafit.hdl.trainer.assembler import Assembler, Expression, Label, Test, read
from fpgafit.hdl.trainer.isa import Ending, Input, Output, Wait
from fpgafit.hdl.trainer.microcode.datapath import Datapath
from fpgafit.hdl.trainer.microcode.training import Training, send
from fpgafit.hdl.trainer.updater import mode


class Jobs:
    """`main` is where the sequencer starts."""

    def __init__(self, asm: Assembler, params: TrainerParams) -> None:
        self.asm, self.params, self.path = asm, params, Datapath(asm, params)
        self._idle = Label()
        self._below, self._lane, self._unit, self._output, self._top, self._choice = (
            asm.variable() for _ in range(6)
        )

    def main(self) -> None:
        asm, path = self.asm, self.path
        asm.place(self._idle)
        asm.write(Output.NOWHERE, None, Wait.JOB)
        with asm.when(read(Input.TRAINING)):
            path.samples.set(read(Input.SAMPLES))
            self._end(Ending.NOT_LOADED, ~path.samples)
            self._end(Ending.NOT_LOADED, read(Input.RESUME), ~read(Input.HAS_WEIGHTS))
            self._check_size()
            Training(asm, path).run()
            self._end(Ending.DONE)
        self._end(0, ~read(Input.QUERIES))  # Every frame was faulty.
        self._check_size()
        self._predict()
        self._end(Ending.DONE)

    def _end(self, ending: int, *tests: Test | Expression) -> None:
        with self.asm.when(*tests):
            self.asm.write(Output.FINISH, ending, Wait.NOTHING)
            self.asm.jump(self._idle)

    def _check_size(self) -> None:
        self.asm.call(self._count_weights)
        self._end(Ending.TOO_LARGE, self.path.weights.exceeds(self.params.max_weights))

    def _count_weights(self) -> None:
        weights, below = self.path.weights, self._below
        weights.set(0)
        below.set(read(Input.INPUTS) + 1)
        for layer in (Input.HIDDEN1, Input.HIDDEN2, Input.OUTPUTS):
            with self.asm.when(read(layer)):
                weights.set(read(layer) * below + weights)
                below.set(read(layer) + 1)

    def _predict(self) -> None:
        """One forward pass for all the queries; then each lane's outputs go out in turn."""
        asm, path, lane = self.asm, self.path, self._lane
        asm.write(Output.ROW, read(Input.QUERY_ROW), Wait.WALKER)
        path.mask(0, read(Input.QUERIES))
        asm.call(path.forward)
        lane.set(0)
        with asm.loop(read(Input.QUERIES) - lane):
            path.configure(Output.MODE, mode())
            path.mask(lane, lane + 1)
            path.sweep(sweeps.read_out())
            lane.set(lane + 1)
            self._reply()

    def _reply(self) -> None:
        asm, unit, output, top, choice = self.asm, self._unit, self._output, self._top, self._choice
        sent = Label()
        for variable in (unit, choice):
            variable.set(0)
        top.set(f.ACTIVATION.least)
        self.path.configure(Output.MODE, mode(accumulate=1))
        again = asm.place()
        unit.set(unit + 1)
        output.set(read(Input.STORED))
        asm.write(Output.SKIP, None, Wait.NOTHING)
        with asm.when(top < output):
            top.set(output)
            choice.set(unit - 1)
        with asm.when(read(Input.OUTPUTS) - unit):
            send(asm, output)
            asm.jump(again)
        with asm.when(read(Input.LABELLED)):
            send(asm, output)
            with asm.when(unit.equals(1), output >= f.ACTIVATION.one // 2):
                choice.set(1)
            send(asm, choice, last=True)
            asm.jump(sent)
        send(asm, output, last=True)
        asm.place(sent)
