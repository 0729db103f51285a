"""From a synthesised ECP5 netlist to Verilog. No tool goes back from an ECP5 bitstream."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fpgafit.golden.errors import DeviceError
from fpgafit.sim.bitstream.flip_flops import FlipFlop, write_flip_flops
from fpgafit.sim.bitstream.ports import write_instance

GATES = {
    "LUT4": "assign {Z} = {INIT} >> {{{D}, {C}, {B}, {A}}};",
    "PFUMX": "assign {Z} = {C0} ? {ALUT} : {BLUT};",
    "L6MUX21": "assign {Z} = {SD} ? {D1} : {D0};",
}
"""The commonest cells are written out in place: a module for each would slow the simulator."""

MODELLED = {
    "CCU2C": ("INIT0", "INIT1", "INJECT1_0", "INJECT1_1"),
    "TRELLIS_DPR16X4": ("INITVAL",),
    "MULT18X18D": (),
    "DP16KD": ("DATA_WIDTH_A", "DATA_WIDTH_B", "WRITEMODE_A", "WRITEMODE_B"),
    "EHXPLLL": ("CLKI_DIV", "CLKFB_DIV", "CLKOP_DIV", "CLKOS_DIV"),
}
"""The cells in models.v, and the parameters that each model reads."""

ASSUMED = {
    **{"CLKMUX": "CLK", "WCKMUX": "WCK", "CLKAMUX": "CLKA", "CLKBMUX": "CLKB", "WREMUX": "WRE"},
    **{"SRMODE": "LSR_OVER_CE", "LSRMUX": "LSR", "LSRMODE": "LSR", "FEEDBK_PATH": "CLKOP"},
    **{"REGMODE_A": "NOREG", "REGMODE_B": "NOREG", "CSDECODE_A": "0b000", "CSDECODE_B": "0b000"},
}
"""Settings that the models take for granted. A netlist with any other is refused."""


def translate(netlist: Path) -> str:
    """The module `chip`, with the netlist's own ports, cell for cell."""
    top = json.loads(netlist.read_text())["modules"]["top"]
    cells = [cell for cell in top["cells"].values() if cell["type"] != "$scopeinfo"]
    for cell in cells:
        for name, value in cell["parameters"].items():
            if ASSUMED.get(name, value) != value:
                raise DeviceError(f"there is no model of {cell['type']} with {name} = {value}")

    ports = ", ".join(f"{port['direction']} {name}" for name, port in top["ports"].items())
    pads = {port["bits"][0]: name for name, port in top["ports"].items()}
    nets = {bit for cell in cells for bits in cell["connections"].values() for bit in bits}
    lines = [f"module chip ({ports});"]
    lines += [f"wire n{net};" for net in sorted(net for net in nets if isinstance(net, int))]
    for n, cell in enumerate(cells):
        lines += _write_cell(cell, f"cell{n}", pads)
    lines += write_flip_flops(_flip_flop(cell) for cell in cells if cell["type"] == "TRELLIS_FF")
    return "\n".join([*lines, "endmodule", ""])


def _wires(cell: dict[str, Any]) -> dict[str, str]:
    """Each bit of each port. Yosys leaves `x` where any value will do."""
    return {
        port if len(bits) == 1 else f"{port}_{n}": (
            f"n{bit}" if isinstance(bit, int) else f"1'b{int(bit == '1')}"
        )
        for port, bits in cell["connections"].items()
        for n, bit in enumerate(bits)
    }


def _literal(value: str) -> str:
    if re.fullmatch("[01x]+", value):
        return f"{len(value)}'h{int(value.replace('x', '0'), 2):x}"
    return f'"{value.strip()}"'


def _write_cell(cell: dict[str, Any], name: str, pads: dict[int, str]) -> Iterator[str]:
    kind, wires = cell["type"], _wires(cell)
    settings = {key: _literal(value) for key, value in cell["parameters"].items()}
    if kind in GATES:
        yield GATES[kind].format(**wires, **settings)
    elif kind == "TRELLIS_IO":
        pad = pads[cell["connections"]["B"][0]]
        if "O" in wires:
            yield f"assign {wires['O']} = {pad};"
        else:
            yield f"assign {pad} = {wires['T']} ? 1'bz : {wires['I']};"
    elif kind in MODELLED:
        # Bits are numbered A0, A1 on the cells, and are buses in the models.
        wires = {re.sub(r"(?<=[A-Z])(\d+)$", r"_\1", port): wire for port, wire in wires.items()}
        used = {key.replace("1_", ""): settings[key] for key in MODELLED[kind] if key in settings}
        used |= {f"INITVAL_{int(k[8:], 16)}": v for k, v in settings.items() if "INITVAL_" in k}
        yield write_instance(kind, name, used, wires)
    elif kind != "TRELLIS_FF":
        raise DeviceError(f"there is no model of the ECP5's {kind}")


def _flip_flop(cell: dict[str, Any]) -> FlipFlop:
    wires, settings = _wires(cell), cell["parameters"]
    is_set, mux = settings["REGSET"] == "SET", settings["CEMUX"].strip()
    d, q = wires["DI"], wires["Q"]
    if mux != "1":
        d = f"{'!' if mux == 'INV' else ''}{wires['CE']} ? {d} : {q}"
    return FlipFlop(wires["CLK"], q, f"{wires['LSR']} ? 1'b{int(is_set)} : {d}", is_set)
