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
    roles = {name: _role(name, cells, drivers) for name in names}

    def matches(pattern: str) -> list[tuple[list[int], str]]:
        found = ((re.search(pattern, role), name) for name, role in roles.items())
        return sorted(([*map(int, match.groups())], name) for match, name in found if match)

    for place, ((lane, column), name) in enumerate(matches(r"array\.ram_(\d+)_(\d+)")):
        if kind == RAM:
            # Four blocks to a row, round the one site that is left for the lane's other RAMs.
            yield name, _in_strip(lane, (0, 1, 3, 4)[place % 4], ROWS[RAM][column // 2])
        else:
            number = (1, 3, 0, 4, 0, 3, 1, 4)[column]
            yield name, _in_strip(lane, number, ROWS[DSP][min(column // 2, 2)])
    for pattern, y in (
        (r"weigher_(\d+)\.", 22 if kind == RAM else 34),
        (r"lane_(\d+)\.residuals", 46),
        (r"lane_(\d+)\.samples", 70),
        (r"pricer_(\d+)\.", 82),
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


def _role(name: str, cells: Cells, drivers: dict[int, str]) -> str:
    """A multiplier's name says little, so one in the engine goes by the cells that feed it."""
    if cells[name]["type"] != DSP or ".engine." not in name:
        return name
    sources, found = {name}, set()
    for _ in range(2):
        bits = [bit for source in sources for bit in _bits(cells[source], "input")]
        sources = {drivers[bit] for bit in bits if bit in drivers}
        found |= sources
    rams = [source for source in found if cells[source]["type"] == RAM]
    return min(rams or [source for source in found if re.search(r"weigher_\d+\.U", source)])


def _bits(cell: dict[str, Any], direction: str) -> list[int]:
    ports = cell.get("port_directions", {})
    return [
        bit for port, way in ports.items() if way == direction for bit in cell["connections"][port]
    ]
