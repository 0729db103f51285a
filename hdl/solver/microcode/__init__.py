"""The solver's microcode. Each module is the twin of the golden model's module of the same name."""

from functools import cache

from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.solver.assembler import Assembler
from fpgafit.hdl.solver.linker import Program, link
from fpgafit.hdl.solver.microcode import euler, exchange, fast, job


@cache
def program(params: SolverParams) -> Program:
    code = Assembler(params)
    job.write_beginning(code)
    if params.exchange_width:
        exchange.get_ready(code)
    job.write_dispatch(code)
    fast.write(code)
    euler.write(code)
    job.write_end(code)
    if params.exchange_width:
        exchange.write_proof(code)
    return link(code)
