"""Pins a netlist's RAMs and multipliers to sites of the LFE5U-85F."""

import json
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

RAM, DSP = "DP16KD", "MULT18X18D"

ROWS = {RAM: (22, 46, 70, 82), DSP: (10, 34, 58)}
"""The y of each row of sites."""

# Sites come in groups of four. These are nextpnr's coordinates and names for them.
_GROUPS = (*range(4, 59, 9), *range(69, 115, 9))
_MEMBERS = {
    RAM: [(2 * n, f"EBR{n}") for n in range(4)],
    DSP: [(n, f"MULT18_{n}") for n in (0, 1, 4, 5)],
}
SITES_IN_A_ROW = 4 * len(_GROUPS)
_SITE_PITCH = 9 / 4

Cells = dict[str, Any]
Place = tuple[float, int]
"""A site's number along its row, and the row's y."""


def pin(netlist: str, wishes: Callable[[str, Cells], Iterable[tuple[str, Place]]]) -> str:
    """Yosys's JSON, with each cell that `wishes(kind, cells)` names on the nearest free site."""
    design = json.loads(netlist)
    cells = design["modules"]["top"]["cells"]
    for kind, rows in ROWS.items():
        sites = {
            (4 * group + member, y): f"X{x + offset}/Y{y}/{bel}"
            for (group, x), (member, (offset, bel)), y in product(
                enumerate(_GROUPS), enumerate(_MEMBERS[kind]), rows
            )
        }
        for name, (number, y) in wishes(kind, cells):
            site = min(sites, key=lambda s: _SITE_PITCH * abs(s[0] - number) + abs(s[1] - y))
            cells[name]["attributes"]["BEL"] = sites.pop(site)
    return json.dumps(design)
