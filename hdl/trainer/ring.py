"""Places scaled samples in the lanes' memories."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.arith.ops import narrow, register
from fpgafit.hdl.trainer.lane import WORD
from fpgafit.hdl.trainer.layout import Layout
from fpgafit.hdl.trainer.loader import SCALED


def placed_layout(params: TrainerParams) -> data.StructLayout:
    """A word for a lane's memory. As in a slot, `address` comes a cycle after the rest."""
    return data.StructLayout(
        {"valid": 1, "word": WORD, "lane": range(params.lanes), "address": range(params.lane_words)}
    )


class Ring(wiring.Component):
    """Training samples go round a ring of slots, across the lanes and then down a row.

    The newest `samples` slots before `slot` count, and `slot` itself never does, so a frame that
    turns out to be faulty has overwritten nothing. The ring has `last_slot` + 1 slots, which is
    known once it has gone round. Samples to predict from go to the query row of lanes 0 to
    `queries` - 1.
    """

    scaled: Any
    append: Signal
    retain: Signal
    forget: Signal
    answered: Signal
    placed: Any
    slot: Signal
    last_slot: Signal
    samples: Signal
    queries: Signal

    def __init__(self, params: TrainerParams, layout: Layout) -> None:
        self.params, self.layout = params, layout
        bits = params.sample_bits
        super().__init__(
            {
                "scaled": In(SCALED),
                "append": In(1),
                "retain": In(bits),
                "forget": In(1),
                "answered": In(1),
                "placed": Out(placed_layout(params)),
                "slot": Out(bits),
                "last_slot": Out(bits),
                "samples": Out(bits),
                "queries": Out(range(params.lanes + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, scaled, slot, samples = self.layout, self.scaled, self.slot, self.samples
        lane = slot[: exact_log2(self.params.lanes)]
        row = Signal(range(self.params.lane_words), reset_less=True)
        column = Signal(range(self.params.max_columns))
        with m.If(scaled.ends):
            m.d.sync += column.eq(0)
        with m.Elif(scaled.valid):
            m.d.sync += column.eq(column + 1)
        address = narrow(Mux(self.append, row, layout.query_row) + column, len(row))
        m.d.comb += [
            self.placed.valid.eq(scaled.valid),
            self.placed.word.eq(scaled.word),
            self.placed.lane.eq(Mux(self.append, lane, self.queries[: len(lane)])),
            self.placed.address.eq(register(m, address, "address")),
        ]

        # A sample has at least two words, so these have a cycle to catch up.
        limit = register(m, self.params.lane_words - (layout.columns << 1), "limit")
        wraps = register(m, lane.all() & (row > limit) | slot.all(), "wraps")
        all_filled = register(m, samples == slot, "all_filled")
        full = register(m, (samples == self.retain) | (samples == self.last_slot), "full")
        with m.If(self.forget):
            m.d.sync += [slot.eq(0), row.eq(layout.first_row), self.last_slot.eq(-1), samples.eq(0)]
        with m.Elif(scaled.good & self.append):
            with m.If(~full & ~(wraps & all_filled)):
                m.d.sync += samples.eq(samples + 1)
            with m.If(wraps):
                m.d.sync += [slot.eq(0), row.eq(layout.first_row), self.last_slot.eq(slot)]
            with m.Else():
                m.d.sync += [slot.eq(slot + 1), row.eq(row + Mux(lane.all(), layout.columns, 0))]

        with m.If(self.answered):
            m.d.sync += self.queries.eq(0)
        with m.Elif(scaled.good & ~self.append):
            m.d.sync += self.queries.eq(self.queries + 1)
        return m
