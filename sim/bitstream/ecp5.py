"""From a synthesised ECP5 netlist to Verilog. No tool goes back from an ECP5 bitstream."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fpgafit.golden.errors import DeviceError
from fpgafit.sim.bitstream.flip_flops import FlipFlop, write_flip_flops
from fpgafit.sim.bitstream.ports import write_instance

MODELLED = {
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
    if kind == "LUT4":
        function = _lut(cell["parameters"]["INIT"], [wires[port] for port in "DCBA"])
        yield f"assign {wires['Z']} = {function};"
    elif kind == "PFUMX":
        yield "assign {Z} = {C0} ? {ALUT} : {BLUT};".format(**wires)
    elif kind == "L6MUX21":
        yield "assign {Z} = {SD} ? {D1} : {D0};".format(**wires)
    elif kind == "CCU2C":
        yield from _carry_pair(cell["parameters"], wires, name)
    elif kind == "TRELLIS_IO":
        pad = pads[cell["connections"]["B"][0]]
        if "O" in wires:
            yield f"assign {wires['O']} = {pad};"
        else:
            yield f"assign {pad} = {wires['T']} ? 1'bz : {wires['I']};"
    elif kind in MODELLED:
        # Bits are numbered A0, A1 on the cells, and are buses in the models.
        wires = {re.sub(r"(?<=[A-Z])(\d+)$", r"_\1", port): wire for port, wire in wires.items()}
        used = {key: settings[key] for key in MODELLED[kind] if key in settings}
        used |= {f"INITVAL_{int(k[8:], 16)}": v for k, v in settings.items() if "INITVAL_" in k}
        yield write_instance(kind, name, used, wires)
    elif kind != "TRELLIS_FF":
        raise DeviceError(f"there is no model of the ECP5's {kind}")


def _lut(table: str, inputs: list[str]) -> str:
    """An expression for a truth table, which begins with the entry for all inputs high."""
    if len(set(table)) == 1:
        return f"1'b{int(table[0] == '1')}"
    select, *rest = inputs
    high, low = (_lut(half, rest) for half in (table[: len(table) // 2], table[len(table) // 2 :]))
    if high == low or select == "1'b1":
        return high
    if select == "1'b0":
        return low
    return select if (high, low) == ("1'b1", "1'b0") else f"({select} ? {high} : {low})"


def _carry_pair(settings: dict[str, str], wires: dict[str, str], name: str) -> Iterator[str]:
    """Each LUT says whether to pass the carry on; its lowest entries, what to send if not."""
    yield f"wire {name}_middle;"
    carries = [wires["CIN"], f"{name}_middle", wires["COUT"]]
    for n in range(2):
        table, inputs = settings[f"INIT{n}"], [wires[f"{port}{n}"] for port in "DCBA"]
        passes = f"{name}_passes{n}"
        is_chained = settings[f"INJECT1_{n}"] == "NO"
        added, sent = (carries[n], _lut(table[-4:], inputs[2:])) if is_chained else ("1'b0", "1'b0")
        yield f"wire {passes} = {_lut(table, inputs)};"
        yield f"assign {wires[f'S{n}']} = {passes} ^ {added};"
        yield f"assign {carries[n + 1]} = {passes} ? {carries[n]} : {sent};"


def _flip_flop(cell: dict[str, Any]) -> FlipFlop:
    wires, settings = _wires(cell), cell["parameters"]
    is_set, mux = settings["REGSET"] == "SET", settings["CEMUX"].strip()
    d, q = wires["DI"], wires["Q"]
    if mux != "1":
        d = f"{'!' if mux == 'INV' else ''}{wires['CE']} ? {d} : {q}"
    return FlipFlop(wires["CLK"], q, f"{wires['LSR']} ? 1'b{int(is_set)} : {d}", is_set)
