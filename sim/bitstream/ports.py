"""Writes an instance of a block whose buses a netlist gives one bit at a time."""

import re
from collections import defaultdict
from collections.abc import Mapping


def write_instance(
    cell: str, name: str, parameters: Mapping[str, str], ports: Mapping[str, str]
) -> str:
    """Entries such as `A_0` and `A_1` are joined into one bus `A`."""
    settings = f" #({_join(parameters)})" if parameters else ""
    return f"{cell}{settings} {name} ({_join(ports)});"


def _join(bits: Mapping[str, str]) -> str:
    buses: dict[str, dict[int, str]] = defaultdict(dict)
    for key, value in bits.items():
        if indexed := re.fullmatch(r"(\w+)_(\d+)", key):
            buses[indexed[1]][int(indexed[2])] = value
        else:
            buses[key][0] = value
    return ", ".join(
        f".{bus}({{{', '.join(values[n] for n in sorted(values, reverse=True))}}})"
        for bus, values in buses.items()
    )
