"""Fixes where the trainer's RAMs and multipliers go on the LFE5U-85F.

A block RAM leaves 3 ns of a cycle for its wire, and left to itself nextpnr puts some half a die
from their logic. The lanes form a ring that begins and ends at the walker and the updater:

    y = 22  RAM │ 10 11 14 15 …                      … 51 54 │
        34  DSP │                                            │
        46  RAM │  9 12 13 16 …                      … 52 53 │
        58  DSP │                                            │
        70  RAM │  8  …  0 │  weights, gradient  │ 63  …  55 │
        82  RAM │          │  tables, sequencer  │           │
"""

import re
from collections.abc import Iterable
from itertools import product

from fpgafit.boards.floorplan import DSP, SITES_IN_A_ROW, Cells, Place, pin

_SIDE_LANES, _COLUMNS = 9, 23
_CENTRE = {
    r"updater\.(weights|kept)": (20, 76),
    r"updater\.velocities": (25, 76),
    r"updater\.gradients": (31, 76),
    r"sigmoid": (26, 46),
    r"sequencer": (13, 82),
    r"updater": (27, 58),
}


def trainer_on_85f(netlist: str) -> str:
    """Yosys's JSON, with a site given to the RAMs and multipliers of the 64-lane core."""
    return pin(netlist, _wishes)


def _wishes(kind: str, cells: Cells) -> Iterable[tuple[str, Place]]:
    names = sorted(name for name, cell in cells.items() if cell["type"] == kind)
    lanes = ((name, re.search(r"lanes\.lane(\d+)\.(?!sigmoid)", name)) for name in names)
    wishes = {name: _lane_place(int(lane[1]), kind) for name, lane in lanes if lane}
    for (pattern, place), name in product(_CENTRE.items(), names):
        if re.search(pattern, name):
            wishes.setdefault(name, place)
    return wishes.items()


def _lane_place(lane: int, kind: str) -> Place:
    """Between the two sites of the lane's RAMs, or beside them in the nearest row of DSPs."""
    column, half = divmod(lane - _SIDE_LANES, 2)
    if 0 <= column < _COLUMNS:
        pair = column + 3 * (column > _COLUMNS // 2)  # Leaves the middle to the sigmoid.
        return 2 * pair + 0.5, 34 if kind == DSP else (46, 22)[(column + half) % 2]
    inwards = _SIDE_LANES - 1 - lane if column < 0 else lane - _SIDE_LANES - 2 * _COLUMNS
    number = 2 * inwards + 0.5
    return number if column < 0 else SITES_IN_A_ROW - 1 - number, 58 if kind == DSP else 70
