"""The sequencer's program. `golden.trainer.training` and `rules` are its specification."""

from collections.abc import Mapping

from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.trainer.assembler import Assembler, Program
from fpgafit.hdl.trainer.microcode.jobs import Jobs


def assemble(params: TrainerParams, settings: Mapping[str, int]) -> Program:
    """`settings` are the words that the registers in `Settings.WORDS` hold after reset."""
    asm = Assembler(settings)
    return asm.assemble(Jobs(asm, params).main)
