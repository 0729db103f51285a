"""The chain of lanes, and the one sigmoid unit that they share."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.trainer.formats import SIGMOID, SUM
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.arith.dsp_lookup import DspLookup
from fpgafit.hdl.arith.ops import delay, register, saturate
from fpgafit.hdl.trainer.lane import OPERAND_STAGE, SUM_STAGE, Lane, chain_shape, slot_layout

FAN = 4
"""How many wires meet at each level on the way to the sigmoid."""

SUM_LEAD = SUM_STAGE - OPERAND_STAGE
"""The cycles by which `announce` comes before its `sum`."""


def _levels(lanes: int) -> int:
    return lanes.bit_length() // 2


def sigmoid_latency(params: TrainerParams) -> int:
    """The cycles from a lane's result to its sigmoid's arrival at that lane."""
    return _levels(params.lanes) + 1 + DspLookup.LATENCY + _levels(params.lanes) - 1


class Lanes(wiring.Component):
    """Slots ripple down the chain a lane a cycle, so no wire is longer than a step between lanes.

    For the same reason the lanes finish a weighted sum in successive cycles, and one sigmoid unit
    serves them all, provided that sums are at least `lanes` cycles apart. The products of a slot
    that has `emit` set are added up along the chain and appear as `sum`.
    """

    slot: Any
    announce: Signal
    sum: Signal

    def __init__(self, params: TrainerParams) -> None:
        self.params = params
        super().__init__(
            {
                "slot": In(slot_layout(params)),
                "announce": Out(1),
                "sum": Out(chain_shape(params.lanes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes = [Lane(self.params, number) for number in range(self.params.lanes)]
        slot, chain = self.slot, Value.cast(0)
        for lane in lanes:
            m.submodules[f"lane{lane.number}"] = lane
            m.d.comb += [lane.slot_in.eq(slot), lane.chain_in.eq(chain)]
            slot, chain = lane.slot_out, lane.chain_out
        m.d.sync += self.announce.eq(slot.emit)
        m.d.comb += self.sum.eq(chain)

        drained: list[Value] = [lane.drained for lane in lanes]
        for _ in range(_levels(len(lanes))):
            groups = (drained[start : start + FAN] for start in range(0, len(drained), FAN))
            drained = [register(m, reduce(or_, group), "drained") for group in groups]
        weighted = saturate(drained[0], SUM.width)
        m.submodules.sigmoid = sigmoid = DspLookup(SIGMOID)
        m.d.comb += sigmoid.argument.eq(register(m, Cat(weighted[:-1], ~weighted[-1]), "argument"))

        activation = delay(m, sigmoid.value, _levels(len(lanes)) - 1, "activation")
        m.d.comb += [lane.sigmoid.eq(activation) for lane in lanes]
        return m
