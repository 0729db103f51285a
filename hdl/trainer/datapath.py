"""The blocks that do the arithmetic, wired to each other."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.arith.ops import delay_flag
from fpgafit.hdl.trainer import lane, updater
from fpgafit.hdl.trainer.isa import Output
from fpgafit.hdl.trainer.lane import Store
from fpgafit.hdl.trainer.lanes import Lanes
from fpgafit.hdl.trainer.layout import Layout
from fpgafit.hdl.trainer.meter import Meter
from fpgafit.hdl.trainer.ring import placed_layout
from fpgafit.hdl.trainer.sweeps import SWEEP
from fpgafit.hdl.trainer.updater import Updater
from fpgafit.hdl.trainer.walker import Walker


class Datapath(wiring.Component):
    """Obeys the sequencer's `strobes`, and between jobs stores the words that come on `load`.

    `ready` says that the walker can take an order; `drained`, that the updater and the meter have
    finished with all that they were given, so that they can be read or set up anew.
    """

    order: Signal
    strobes: Signal
    busy: Signal
    load: Any
    ready: Signal
    drained: Signal

    def __init__(self, params: TrainerParams, layout: Layout, update: Updater) -> None:
        self.params = params
        self.walker, self.lanes = Walker(params, layout), Lanes(params)
        self.updater, self.meter = update, Meter(params)
        super().__init__(
            {
                "order": In(SWEEP.size),
                "strobes": In(len(Output)),
                "busy": In(1),
                "load": In(placed_layout(params)),
                "ready": Out(1),
                "drained": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.walker = walker = self.walker
        m.submodules.lanes = lanes = self.lanes
        m.submodules.updater = update = self.updater
        m.submodules.meter = meter = self.meter
        obeys = {
            Output.ROW: [walker.set_row],
            Output.MASK: [walker.set_mask],
            Output.SWEEP: [walker.start],
            Output.MODE: [update.set_mode, meter.clear],
            Output.SHIFT: [update.set_shift],
            Output.ATTENUATION: [update.set_attenuation],
            Output.SKIP: [update.skip],
            Output.METER: [meter.load],
        }
        m.d.comb += [pulse.eq(self.strobes[port]) for port in obeys for pulse in obeys[port]]
        m.d.comb += [
            walker.order.eq(self.order),
            walker.weight.eq(update.weight),
            update.order.eq(self.order[: len(update.order)]),
            update.busy.eq(self.busy),
            update.weight_address.eq(walker.weight_address),
            update.announce.eq(lanes.announce),
            update.sum.eq(lanes.sum),
            meter.term.eq(update.term),
            meter.number.eq(self.order[: len(meter.number)]),
            self.ready.eq(walker.ready),
            lanes.slot.eq(walker.slot),
        ]
        with m.If(self.load.valid):
            m.d.comb += [
                lanes.slot.store.eq(Store.LOAD),
                lanes.slot.index.eq(self.load.lane),
                lanes.slot.value.eq(self.load.word),
            ]
        with m.If(delay_flag(m, self.load.valid, lane.ADDRESS_STAGE)):
            m.d.comb += lanes.slot.address.eq(self.load.address)
        self._time_drain(m, walker.emitting, meter.load)
        return m

    def _time_drain(self, m: Module, emitting: Value, metering: Value) -> None:
        metered = updater.TERM + self.meter.latency
        longest = lane.OPERAND_STAGE + self.params.lanes + max(updater.WEIGHT, metered)
        left = Signal(range(longest + 1), init=longest)  # Slots outlive a reset in the lanes.
        with m.If(emitting | metering):
            m.d.sync += left.eq(Mux(emitting, longest, self.meter.latency))
        with m.Elif(left != 0):
            m.d.sync += left.eq(left - 1)
        starting = self.strobes[Output.SWEEP]
        m.d.sync += self.drained.eq((left == 0) & ~(starting | emitting | metering))
