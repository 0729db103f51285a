"""Fixes where the solver's RAMs and multipliers go on the LFE5U-85F.

They fill most of the part's sites, and left to itself nextpnr scatters them. Each row lane gets a
strip of the die, and the step and exchange units get the middle, where the lanes' sums meet:

    y = 10  DSP │ 0 │ 1 │ 2 │ 3 │  exchange  │ 4 │ 5 │ 6 │ 7 │   column lanes 0, 1
        22  RAM │   │   │   │   │            │   │   │   │   │
        34  DSP │   │   │   │   │            │   │   │   │   │   2, 3
        46  RAM │   │   │   │   │            │   │   │   │   │
        58  DSP │   │   │   │   │            │   │   │   │   │   4 to 7
    70, 82  RAM │   │   │   │   │    step    │   │   │   │   │
"""

import re
from collections.abc import Iterator
from typing import Any

from fpgafit.boards.floorplan import DSP, RAM, ROWS, Cells, Place, pin

_STRIP_SITES, _MIDDLE_SITES = 5, 12
_MIDDLE = 4 * _STRIP_SITES + _MIDDLE_SITES / 2 - 1 / 2


def solver_on_85f(netlist: str) -> str:
    """Yosys's JSON, with a site given to each of the core's RAMs and multipliers."""
    return pin(netlist, _wishes)


def _wishes(kind: str, cells: Cells) -> Iterator[tuple[str, Place]]:
    """Where each block would like to be, the choosiest first."""
    drivers = {bit: name for name, cell in cells.items() for bit in _bits(cell, "output")}
    names = [name for name, cell in cells.items() if cell["type"] == kind]
    roles = {name: _feeding_ram(name, cells, drivers) or name for name in names}

    def matches(pattern: str) -> list[tuple[list[int], str]]:
        found = ((re.search(pattern, role), name) for name, role in roles.items())
        return sorted(([*map(int, match.groups())], name) for match, name in found if match)

    for (lane, column), name in matches(r"array\.ram_(\d+)_(\d+)"):
        y = ROWS[RAM][column // 2] if kind == RAM else ROWS[DSP][min(column // 2, 2)]
        yield name, _in_strip(lane, 0 if lane < 4 else 4, y)
    for pattern, y in (
        (r"lane_(\d+)\.samples", 22),
        (r"lane_(\d+)\.residuals", 46),
        (r"pricer_(\d+)\.", 82),
        (r"weigher_(\d+)\.", 70 if kind == RAM else 34),
    ):
        for (lane,), name in matches(pattern):
            yield name, _in_strip(lane, 2, y)
    # The basis takes two multipliers a lane, and they are numbered in order.
    for place, (_, name) in enumerate(matches(r"basis\.\D+(\d+)")):
        lane = place if kind == RAM else place // 2
        row, across = (0, lane - 4) if lane < 9 else (1, 12 - lane) if lane < 16 else (2, -3)
        pitch, y = (1.4, ROWS[RAM][min(row, 1)]) if kind == RAM else (2, ROWS[DSP][row])
        yield name, (_MIDDLE + pitch * across, y)
    for _, name in matches(r"pivoter\.test\."):
        yield name, (_MIDDLE - 1, 46 if kind == RAM else 58)
    for _, name in matches(r"core\.(?:step|sequencer)\."):
        yield name, (_MIDDLE, 76) if kind == RAM else (_MIDDLE + 5, 58)
    for _, name in matches(r"exchange\.(?!pivoter|pricing)"):
        yield name, (_MIDDLE, 58)


def _in_strip(lane: int, number: int, y: int) -> Place:
    return lane * _STRIP_SITES + (_MIDDLE_SITES if lane >= 4 else 0) + number, y


def _feeding_ram(name: str, cells: Cells, drivers: dict[int, str]) -> str | None:
    """A multiplier's name says little, so one in the array goes by the RAM that feeds it."""
    if cells[name]["type"] != DSP or ".array." not in name:
        return None
    sources = {name}
    for _ in range(2):
        bits = [bit for source in sources for bit in _bits(cells[source], "input")]
        sources = {drivers[bit] for bit in bits if bit in drivers}
    return min(source for source in sources if cells[source]["type"] == RAM)


def _bits(cell: dict[str, Any], direction: str) -> list[int]:
    ports = cell.get("port_directions", {})
    return [
        bit for port, way in ports.items() if way == direction for bit in cell["connections"][port]
    ]
