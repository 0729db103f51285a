"""The size and speed of one block on its own, for whoever is changing it."""

import json
from collections import Counter
from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal
from amaranth.lib import wiring

from fpgafit.boards.catalogue import BOARDS
from fpgafit.boards.flow import NETLIST, Flow, Routed

LUT_INPUTS = 4


class Probe(Elaboratable):
    """Hangs every port of `block` on two pins, so that none of its logic is optimised away.

    It adds a flip-flop for each input bit, and a LUT and a flip-flop for every three output bits.
    """

    def __init__(self, block: wiring.Component) -> None:
        self.block = block
        self.rx, self.tx, self.leds = Signal(), Signal(), Signal(0)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.block = self.block
        ports = list(self.block.signature.flatten(self.block))
        inputs = Cat(value for _, member, value in ports if member.flow is wiring.In)
        outputs = Cat(value for _, member, value in ports if member.flow is wiring.Out)

        shifter = Signal(len(inputs), reset_less=True)
        m.d.sync += shifter.eq(Cat(self.rx, shifter[:-1]))
        m.d.comb += inputs.eq(shifter)

        # Each stage of the chain takes its neighbour too, so equal outputs cannot cancel.
        step = LUT_INPUTS - 1
        chain: Any = self.rx
        for start in range(0, len(outputs), step):
            stage = Signal(reset_less=True, name="chain")
            m.d.sync += stage.eq(chain ^ outputs[start : start + step].xor())
            chain = stage
        m.d.comb += self.tx.eq(chain)
        return m


def synthesise(block: wiring.Component, board: str) -> dict[str, int]:
    """How many of each cell Yosys makes of `block`."""
    folder = _flow(block, board, None).synthesise()
    cells = json.loads((folder / NETLIST).read_text())["modules"]["top"]["cells"].values()
    return dict(Counter(cell["type"] for cell in cells if cell["type"][0] != "$").most_common())


def route(block: wiring.Component, board: str, mhz: float | None = None, seed: int = 1) -> Routed:
    """Place and route `block`. The critical path is in top.tim, in the result's folder."""
    return _flow(block, board, mhz).route(seed)


def _flow(block: wiring.Component, board: str, mhz: float | None) -> Flow:
    return Flow(BOARDS[board], Probe(block), mhz or max(BOARDS[board].clock_mhz.values()))
