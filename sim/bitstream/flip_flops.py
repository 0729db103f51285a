"""Writes a netlist's flip-flops in a form that an event-driven simulator runs quickly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

BANK = 32


class FlipFlop(NamedTuple):
    """At each rising edge of `clock`, the wire `q` takes the value of the expression `d`."""

    clock: str
    q: str
    d: str
    initial: bool = False


def write_flip_flops(flip_flops: Iterable[FlipFlop]) -> Iterator[str]:
    """Lines of Verilog. A process for each would wake thousands on every edge, idle or not."""
    by_clock = defaultdict(list)
    for flip_flop in flip_flops:
        by_clock[flip_flop.clock].append(flip_flop)
    for clock, group in by_clock.items():
        updates = []
        for start in range(0, len(group), BANK):
            bank, name = group[start : start + BANK], f"{clock}_bank{start}"
            initial = "".join(str(int(f.initial)) for f in bank)
            yield f"reg [{len(bank) - 1}:0] {name} = {len(bank)}'b{initial};"
            yield f"wire [{len(bank) - 1}:0] {name}_next = {{{', '.join(f.d for f in bank)}}};"
            yield f"assign {{{', '.join(f.q for f in bank)}}} = {name};"
            updates.append(f"  {name} <= {name}_next;")
        yield from (f"always @(posedge {clock}) begin", *updates, "end")
