"""Takes frames from the input stream: checks their length, and scales each word."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.trainer.formats import OFFSET_BITS, SHIFT_BITS, WORD_BITS
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.golden.trainer.scaling import MOST_LEFT
from fpgafit.hdl.arith.ops import delay, delay_flag, fits, register, saturate
from fpgafit.hdl.arith.shift import shift_latency, shift_right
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

_READ = 2  # Cycles to a word of the scaling memories.
_SHIFTED = _READ + shift_latency(SHIFT_BITS)
LATENCY = _SHIFTED + 2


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
        with m.If(self.spoil):
            m.d.sync += spoilt.eq(self.in_frame)
        with m.Elif(self.take & self.last):
            m.d.sync += [column.eq(0), surplus.eq(0), spoilt.eq(0), self.in_frame.eq(0)]
        with m.Elif(self.take):
            m.d.sync += [surplus.eq(surplus | at_final), self.in_frame.eq(1)]
            m.d.sync += column.eq(column + 1)

        ends = delay_flag(m, self.take & self.last, 1, "ends")
        valid = delay_flag(m, self.take & self.loaded & ~surplus & ~spoilt, 1)
        complete, long = register(m, at_final, "complete"), register(m, surplus & ~spoilt, "long")
        is_label = complete & self.append & layout.labelled
        raw = register(m, self.raw, "raw")
        label_bits = len(layout.outputs)
        in_range = (raw[:label_bits] < layout.outputs) | (raw[1:label_bits] == 0)
        bad_label = register(m, is_label & ~(in_range & (raw[label_bits:] == 0)), "bad_label")
        whole = delay_flag(m, ends & valid & complete, 1, "whole")

        exact = self._scale(m, raw, column, is_label)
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

    def _scale(self, m: Module, raw: Value, column: Value, is_label: Value) -> Value:
        """⌊raw · 2**-shift⌋ - offset, or a label as it is. `raw` and `is_label` are a cycle late."""

        def parameter(name: str, start: int, width: int, wait: int) -> Value:
            bits = slice(start, start + width)
            baked = [(word >> start) % (1 << width) for word in self.baked]
            ram = Ram(m, name, Value.cast(self.window.w_data[bits]).shape(), len(baked), baked)
            ram.write(self.window.index, self.window.w_data[bits], self.window.w_en)
            word = ram.read(delay(m, column, wait, "column"))
            return register(m, Mux(delay(m, is_label, wait), 0, word), name).as_signed()

        shift = parameter("shifts", OFFSET_BITS, SHIFT_BITS, 0)
        offset = parameter("offsets", 0, OFFSET_BITS, _SHIFTED - _READ)
        places = Cat(shift[:-1], ~shift[-1])  # shift + MOST_LEFT
        widened = register(m, raw, "raw").shift_left(MOST_LEFT)
        return register(m, shift_right(m, widened, places, OFFSET_BITS + 1) - offset, "exact")
