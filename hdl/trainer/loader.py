"""Takes frames from the input stream: checks their length, and scales each word."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.trainer.formats import OFFSET_BITS, SHIFT_BITS, WORD_BITS
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.golden.trainer.scaling import MOST_LEFT
from fpgafit.hdl.arith.ops import delay, delay_flag, fits, register, saturate
from fpgafit.hdl.arith.shift import shift_right
from fpgafit.hdl.bus.ports import INPUT_WIDTH
from fpgafit.hdl.bus.register_file import WindowPort
from fpgafit.hdl.trainer.lane import WORD
from fpgafit.hdl.trainer.layout import Layout
from fpgafit.hdl.trainer.storage import Ram

SCALED = data.StructLayout(
    {
        "valid": 1,  # `word` is the next one of a sample.
        "word": WORD,
        "ends": 1,  # The frame is over,
        "good": 1,  # and its sample is whole.
    }
)

FAULTS = data.StructLayout(
    dict.fromkeys(("short_frame", "long_frame", "not_loaded", "bad_label", "clipped"), 1)
)

LATENCY = 1 + SHIFT_BITS + 2


class Loader(wiring.Component):
    """One word a cycle, when `take` is high; `scaled` and `faults` follow within `LATENCY` cycles.

    A frame holds a whole sample if `append` is set, and only its inputs if not. Frames are dropped
    unless `loaded`; `spoil` drops the one in progress, as if it had ended early.
    """

    take: Signal
    raw: Signal
    last: Signal
    append: Signal
    loaded: Signal
    spoil: Signal
    in_frame: Signal
    scaled: Any
    faults: Any

    def __init__(
        self, params: TrainerParams, layout: Layout, window: WindowPort, baked: Sequence[int]
    ) -> None:
        self.params, self.layout, self.window, self.baked = params, layout, window, baked
        super().__init__(
            {
                "take": In(1),
                "raw": In(signed(INPUT_WIDTH)),
                "last": In(1),
                "append": In(1),
                "loaded": In(1),
                "spoil": In(1),
                "in_frame": Out(1),
                "scaled": Out(SCALED),
                "faults": Out(FAULTS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout = self.layout
        length = register(m, Mux(self.append, layout.columns, layout.inputs), "length")
        final = register(m, (length - 1)[: len(length)], "final")
        column = Signal(range(self.params.max_columns))
        surplus, spoilt = Signal(), Signal()
        at_final = column == final
        upcoming = Mux(self.take, Mux(self.last, 0, column + 1), column)[: len(column)]
        m.d.sync += column.eq(upcoming)
        with m.If(self.spoil):
            m.d.sync += spoilt.eq(self.in_frame)
        with m.Elif(self.take & self.last):
            m.d.sync += [surplus.eq(0), spoilt.eq(0), self.in_frame.eq(0)]
        with m.Elif(self.take):
            m.d.sync += [surplus.eq(surplus | at_final), self.in_frame.eq(1)]

        ends = delay_flag(m, self.take & self.last, 1, "ends")
        valid = delay_flag(m, self.take & self.loaded & ~surplus & ~spoilt, 1)
        complete, long = register(m, at_final, "complete"), register(m, surplus & ~spoilt, "long")
        at_label = at_final & self.append & layout.labelled
        is_label = register(m, at_label, "is_label")
        raw = register(m, self.raw, "raw")
        label_bits = len(layout.outputs)
        in_range = (raw[:label_bits] < layout.outputs) | (raw[1:label_bits] == 0)
        bad_label = register(m, is_label & ~(in_range & (raw[label_bits:] == 0)), "bad_label")
        whole = delay_flag(m, ends & valid & complete, 1, "whole")

        exact = self._scale(m, raw, upcoming, column, at_label)
        measured = delay_flag(m, valid & ~is_label, LATENCY - 2)
        m.d.sync += [
            self.faults.not_loaded.eq(ends & ~self.loaded),
            self.faults.long_frame.eq(ends & self.loaded & long),
            self.faults.short_frame.eq(ends & self.loaded & ~long & ~(valid & complete)),
            self.faults.bad_label.eq(whole & bad_label),
            self.faults.clipped.eq(measured & ~fits(exact, WORD_BITS)),
        ]
        m.d.comb += [
            self.scaled.valid.eq(delay_flag(m, valid, LATENCY - 1)),
            self.scaled.word.eq(register(m, saturate(exact, WORD_BITS), "word")),
            self.scaled.ends.eq(delay_flag(m, ends, LATENCY - 1)),
            self.scaled.good.eq(delay_flag(m, whole & ~bad_label, LATENCY - 2)),
        ]
        return m

    def _scale(
        self, m: Module, raw: Value, upcoming: Value, column: Value, is_label: Value
    ) -> Value:
        """⌊raw · 2**-shift⌋ - offset, or a label as it is. `raw` is a cycle later than the rest."""
        word = self._parameter(m, "shifts", OFFSET_BITS, SHIFT_BITS, upcoming)
        shift = register(m, Mux(is_label, 0, word), "shift")
        places = Cat(shift[:-1], ~shift[-1])  # shift + MOST_LEFT
        shifted = shift_right(m, raw.shift_left(MOST_LEFT), places, OFFSET_BITS + 1)

        late = delay(m, column, SHIFT_BITS - 1, "column")
        word = self._parameter(m, "offsets", 0, OFFSET_BITS, late)
        inverted = register(m, ~Mux(delay(m, is_label, SHIFT_BITS), 0, word), "offset")
        exact = (Cat(1, shifted).as_signed() + Cat(1, inverted).as_signed()).shift_right(1)
        return register(m, exact, "exact")

    def _parameter(self, m: Module, name: str, start: int, width: int, column: Value) -> Value:
        """Some bits of a column's scaling word, a cycle later."""
        baked = [(word >> start) % (1 << width) for word in self.baked]
        ram = Ram(m, name, unsigned(width), len(baked), baked)
        ram.write(self.window.index, self.window.w_data[start : start + width], self.window.w_en)
        return ram.read(column)
