"""The sequencer's program. `golden.trainer.training` and `rules` are its specification."""

from functools import cache

from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.trainer.assembler import Assembler, Program
from fpgafit.hdl.trainer.microcode.jobs import Jobs


@cache
def assemble(params: TrainerParams) -> Program:
    asm = Assembler()
    return asm.assemble(Jobs(asm, params).main)
