"""The files that hand the Verilog to other tools."""

from importlib.metadata import version

from fpgafit.boards.ice40 import MAP_RAM, SYNTH_OPTIONS
from fpgafit.export.verilog import UP5K_DEFINE


def fusesoc_core(name: str) -> str:
    """A FuseSoC description, with a target that lints the core."""
    return f"""CAPI=2:
name: fpgafit:ip:{name}:{version("fpgafit")}
description: {name}, with AXI4-Lite control and AXI4-Stream data

filesets:
  rtl:
    files:
      - {name}.v: {{file_type: verilogSource-2005}}
      - {name}.vh: {{file_type: verilogSource-2005, is_include_file: true}}
  firmware:
    files:
      - {name}.h: {{file_type: user, copyto: {name}.h}}

parameters:
  {UP5K_DEFINE}:
    description: Use the iCE40 UltraPlus SB_MAC16 and SPRAM
    datatype: bool
    paramtype: vlogdefine

targets:
  default:
    filesets: [rtl, firmware]
    parameters: [{UP5K_DEFINE}]
  lint:
    filesets: [rtl]
    toplevel: {name}
    flow: lint
    flow_options: {{tool: verilator}}
"""


def up5k_script(name: str) -> str:
    """A Yosys script that maps the core, and any design already read, for the iCE40 UP5K."""
    map_ram = "\n".join(MAP_RAM)
    return f"""# Synthesis for the iCE40 UltraPlus. Run it in this folder:
#
#     yosys -s {name}_up5k.ys                   the core alone
#     yosys -s {name}_up5k.ys your_design.v     the core inside your design
#
# Do not add -dsp. That option drops multipliers from multiply-accumulate chains, sometimes with no
# warning, and also rewrites the SB_MAC16 instances that the define selects.

read_verilog -D{UP5K_DEFINE} {name}.v
synth_ice40 {SYNTH_OPTIONS} -run :map_ram

# The step map_ram, with unused bits zeroed. Without that, Yosys 0.71 corrupts the microcode ROMs.
{map_ram}

synth_ice40 {SYNTH_OPTIONS} -run map_ffram: -json {name}_up5k.json
"""
