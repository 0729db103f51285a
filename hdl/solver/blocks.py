"""The blocks of a solver core, for the code that wires them together."""

from dataclasses import dataclass

from amaranth import Value

from fpgafit.golden.registers import Image, RegisterMap
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.bus.register_file import RegisterFile
from fpgafit.hdl.solver import microcode
from fpgafit.hdl.solver.egress import Egress
from fpgafit.hdl.solver.exchange.unit import ExchangeUnit
from fpgafit.hdl.solver.ingress import Ingress
from fpgafit.hdl.solver.isa import Op, Unit
from fpgafit.hdl.solver.sequencer import Sequencer
from fpgafit.hdl.solver.step_unit import StepUnit
from fpgafit.hdl.solver.sweep import SweepEngine


@dataclass(frozen=True)
class Blocks:
    registers: RegisterFile
    sequencer: Sequencer
    step: StepUnit
    engine: SweepEngine
    exchange: ExchangeUnit | None
    ingress: Ingress
    egress: Egress

    @classmethod
    def build(cls, params: SolverParams, registers: RegisterMap, image: Image | None) -> "Blocks":
        """With an `image`, the memories and registers start out as if it had been written."""
        program = microcode.program(params)
        contents = registers.contents("transform", image).tolist()
        contents += [0] * ((1 << program.address_bits) - len(contents))
        constants = registers.contents("constants", image).tolist()
        loaded = dict(enumerate(constants, program.constants_address))
        for address, word in (loaded | program.literals).items():
            contents[address] = word

        engine = SweepEngine(params, registers.contents("matrix", image) if image else None)
        return cls(
            RegisterFile(registers, image),
            Sequencer(params, program),
            StepUnit(params, program.address_bits, contents),
            engine,
            ExchangeUnit(params, engine) if params.exchange_width else None,
            Ingress(params),
            Egress(params),
        )

    def launches(self, unit: Unit) -> Value:
        """High as a word that launches `unit` issues."""
        word = self.sequencer.word
        return self.sequencer.issue & (word.op == Op.LAUNCH) & (word.body.launch.unit == unit)
