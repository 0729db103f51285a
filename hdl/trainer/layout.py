"""Where things are in a lane's memory, for the network in the `layers` register."""

from amaranth import Module, Mux, Signal, Value

from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.arith.ops import narrow, register
from fpgafit.hdl.bus.register_file import RegisterFile


class Layout:
    """Sizes and addresses, valid `LATENCY` cycles after the register changes.

    Units are numbered through all the layers. Unit n has its activation at 2n and its delta at
    2n + 1. Then comes one sample to predict from, and then the rows of training samples.
    """

    LATENCY = 4

    def __init__(self, m: Module, params: TrainerParams, registers: RegisterFile) -> None:
        def derive(value: Value, most: int, name: str) -> Signal:
            held: Signal = register(m, narrow(value, most.bit_length()), name)
            return held

        self.inputs, self.hidden1, self.hidden2, self.outputs, self.labelled, self.linear = (
            registers[f"layers.{field.name}"] for field in registers.map.registers["layers"].fields
        )
        most_units = 2 * params.max_hidden + params.max_outputs
        last_word = params.lane_words - 1
        self.deep = derive(self.hidden2.any(), 1, "deep")
        self.lone_output = derive(self.outputs == 1, 1, "lone_output")
        self.hidden = derive(self.hidden1 + self.hidden2, 2 * params.max_hidden, "hidden")
        self.query_row = derive(self.hidden + self.outputs, most_units, "units") << 1
        self.first_row = derive(self.query_row + self.inputs, last_word, "first_row")
        targets = Mux(self.labelled, 1, self.outputs)
        self.columns = derive(self.inputs + targets, params.max_columns, "columns")
