"""One self-contained Verilog file: a readable top module, the flat logic, and its multipliers."""

from collections.abc import Sequence

from amaranth import ClockSignal, Instance, ResetSignal, Shape
from amaranth.lib.wiring import In

from fpgafit.boards.ice40 import MAC16_WIDTH, Ice40
from fpgafit.boards.netlist import to_verilog
from fpgafit.export.comments import comment
from fpgafit.hdl.arith.multiplier import Multiplier
from fpgafit.hdl.bus.axi import AxiCore
from fpgafit.hdl.bus.long_reset import LongReset
from fpgafit.hdl.bus.ports import Core

UP5K_DEFINE = "FPGAFIT_UP5K"

_SPRAM_STYLE = '  (* ram_style = "huge" *)\n'
_PREAMBLE = f"""//
// Everything runs on the rising edge of clk; rst is synchronous and active high.
// For the iCE40 UltraPlus, define {UP5K_DEFINE} to get SB_MAC16 and SPRAM.
// For any iCE40, run Yosys as the _up5k.ys script does: plain synth_ice40 can miscompile this file.

// Generated logic relies on implicit widths, and keeps some constant comparisons.
/* verilator lint_save */
/* verilator lint_off WIDTH */
/* verilator lint_off CASEINCOMPLETE */
/* verilator lint_off UNOPTFLAT */
/* verilator lint_off UNSIGNED */
/* verilator lint_off CMPCONST */
"""


class _Multipliers:
    """A platform that makes each multiplier an instance of a module, which a define can choose."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.shapes: dict[str, tuple[Shape, Shape]] = {}

    def get_multiplier(self, multiplier: Multiplier) -> Instance:
        shapes = multiplier.a.shape(), multiplier.b.shape()
        name = "_".join([self.prefix, *(f"{'us'[s.signed]}{s.width}" for s in shapes)])
        self.shapes[name] = shapes
        return Instance(
            name,
            i_clk=ClockSignal(),
            i_rst=ResetSignal(),
            i_a=multiplier.a,
            i_b=multiplier.b,
            o_p=multiplier.p,
        )

    def modules(self) -> str:
        text = ""
        for name, shapes in sorted(self.shapes.items()):
            if max(shape.width for shape in shapes) <= MAC16_WIDTH:
                primitive = to_verilog(Multiplier(*shapes), name, Ice40)
            else:  # Verilog-2005 has no $error; a missing module stops every tool by name.
                primitive = (
                    f"module {name}(input clk, rst, a, b, output p);\n"
                    "  SB_MAC16_needs_the_icebreaker_preset error ();\nendmodule\n"
                )
            inferred = to_verilog(Multiplier(*shapes), name)
            text += f"\n`ifdef {UP5K_DEFINE}\n{primitive}`else\n{inferred}`endif\n"
        return text


def verilog_file(name: str, core: Core, about: Sequence[str]) -> str:
    """The module `name`. Every other module's name begins with it, so that cores can coexist."""
    wrapped = AxiCore(LongReset(core))
    multipliers = _Multipliers(f"{name}_multiplier")
    logic = to_verilog(wrapped, f"{name}_logic", multipliers)
    # Other families have no such memory, and Yosys fails on a style that it cannot give.
    logic = logic.replace(_SPRAM_STYLE, f"`ifdef {UP5K_DEFINE}\n{_SPRAM_STYLE}`endif\n")
    return (
        f"{comment(about)}{_PREAMBLE}\n{_top_module(name, wrapped)}\n{logic}"
        f"{multipliers.modules()}/* verilator lint_restore */\n"
    )


def _top_module(name: str, wrapped: AxiCore) -> str:
    members = {"clk": In(1), "rst": In(1), **wrapped.signature.members}
    declarations = []
    for port, member in members.items():
        width = Shape.cast(member.shape).width
        direction = "input" if member.flow is In else "output"
        declarations.append(f"  {direction:6} wire {f'[{width - 1}:0]' * (width > 1):6} {port}")
    ports = ",\n".join(declarations)
    connections = ",\n".join(f"    .{port}({port})" for port in members)
    return f"module {name} (\n{ports}\n);\n  {name}_logic core (\n{connections}\n  );\nendmodule\n"
