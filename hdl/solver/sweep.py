"""The sweep engine: passes over the matrix and the residual, a tile a cycle."""

import operator
from functools import partial
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fpgafit.golden.registers import Words
from fpgafit.golden.solver.formats import FENCE_BITS, MAX_GAIN_BITS, SHARE, SHIFT_BITS
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.ops import accumulate, add_memory, delay, delay_flag, register, tree
from fpgafit.hdl.solver.array import Array, load_layout
from fpgafit.hdl.solver.isa import Source
from fpgafit.hdl.solver.issuer import REQUEST, Issuer
from fpgafit.hdl.solver.layouts import (
    LANE_SETTINGS,
    MAGNITUDE_BITS,
    candidate_layout,
    probe_layout,
    shape_layout,
)
from fpgafit.hdl.solver.row_lane import RowLane, sample_layout
from fpgafit.hdl.solver.shortlist import Shortlist
from fpgafit.hdl.solver.stages import Stages
from fpgafit.hdl.solver.weigher import WEIGHER_SETTINGS, Weigher, decode


class SweepEngine(wiring.Component):
    """Runs one pass for each `start` or `again`; its results stand once it is no longer `busy`.

              digits                                       gradient = Qᵀy
                ▼                                                ▲
     Issuer ─▶ Array ─▶ RowLanes ─▶ |r| ─▶ Weighers ─▶ y ─▶ the same Array
                                     ▼         ▼
                                best, total   mass, moment

    A pass moves r, using the array's row sums, or weighs it, using the column sums. For the
    exchange unit, a pass may price a `point` instead of the digits, and between passes a `probe`
    sends single rows down the column sums.
    """

    shape: Any
    load: Any
    sample: Any
    start: Signal
    again: Signal
    request: Any
    busy: Signal
    gain: Signal
    sharpness: Signal
    digit: Any
    best: Any
    total: Signal
    mass: Signal
    moment: Signal
    gradient: Any
    overflow: Signal
    cut: Signal
    point: Any
    probe: Any
    column_sums: Any
    long_list: Signal

    def __init__(self, params: SolverParams, contents: Words | None) -> None:
        self.params, self.stages = params, Stages(params)
        self._array = Array(params, contents)
        self._lanes = [RowLane(params, lane) for lane in range(params.row_lanes)]
        self._weighers = [Weigher(params) for _ in self._lanes]
        self._lists = [Shortlist(params) for _ in self._lanes if params.exchange_columns]
        self._issuer = Issuer(params, self._lists)

        row_bits, bits = exact_log2(params.max_rows), params.operand.fraction
        operand = signed(params.operand_bits)
        digit = {"valid": 1, "column": range(params.max_columns), "word": operand}
        super().__init__(
            {
                "shape": In(shape_layout(params)),
                "load": In(load_layout(params)),
                "sample": In(sample_layout(params)),
                "start": In(1),
                "again": In(1),
                "request": In(REQUEST),
                "busy": Out(1),
                "gain": In(SHIFT_BITS),
                "sharpness": In(SHIFT_BITS),
                "digit": In(data.StructLayout(digit)),
                "best": Out(candidate_layout(params)),
                "total": Out(MAGNITUDE_BITS + row_bits),
                "mass": Out(bits + row_bits),
                "moment": Out(2 * bits + row_bits),
                "gradient": Out(
                    data.ArrayLayout(signed(2 * bits + row_bits + 1), params.column_lanes)
                ),
                "overflow": Out(1),
                "cut": In(SHARE.width),
                "point": In(data.ArrayLayout(operand, params.exchange_columns)),
                "probe": In(probe_layout(params)),
                "long_list": Out(1),
                "column_sums": Out(self._array.column_sums.shape()),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.array = array = self._array
        m.submodules.issuer = issuer = self._issuer
        for kind, blocks in (
            ("lane", self._lanes),
            ("weigher", self._weighers),
            ("list", self._lists),
        ):
            for number, block in enumerate(blocks):
                m.submodules[f"{kind}_{number}"] = block
        m.d.comb += [
            Cat(issuer.shape, issuer.start, issuer.again, issuer.request).eq(
                Cat(self.shape, self.start, self.again, self.request)
            ),
            self.busy.eq(issuer.busy),
            self.long_list.eq(issuer.long_list),
            array.load.eq(self.load),
            self.column_sums.eq(array.column_sums),
        ]
        self._distribute(m)
        self._feed_digits(m)
        self._sum_columns(m, self._feed_rows(m))
        self._sum_rows(m)
        return m

    def _distribute(self, m: Module) -> None:
        """Pass the settings from lane to lane, while the first beat is still in the array."""
        request = self._issuer.current
        command = request.command
        pricing = request.prices & (command.source == Source.STEP)
        gain = Mux(pricing, MAX_GAIN_BITS - FENCE_BITS, self.gain) if self._lists else self.gain
        rests = command.weigh & (command.source == Source.NOTHING)
        stores = (command.source != Source.NOTHING) & ~pricing
        peak = self.best.size[:MAGNITUDE_BITS]
        shared = [
            LANE_SETTINGS(Cat(command.source, gain, stores, ~rests)),
            WEIGHER_SETTINGS(Cat(decode(command.weighting), self.sharpness, peak)),
            command.weigh,
            Cat(request.prices & ~request.listed, self.cut),
            self.sample,
        ]
        count = len(self._lanes)
        hops = min(count // 2, 4, self.stages.row_sum - 2)
        for number, (lane, weigher) in enumerate(zip(self._lanes, self._weighers, strict=True)):
            if count > 2 and number % -(-count // hops) == 0:
                shared = [register(m, setting, "setting") for setting in shared]
            lane_settings, weigher_settings, weighs, listing, sample = shared
            m.d.comb += [
                lane.settings.eq(lane_settings),
                lane.sample.eq(sample),
                lane.beat.eq(self._issuer.beats[number]),
                lane.row_sum.eq(self._array.row_sums[number]),
                weigher.settings.eq(weigher_settings),
                weigher.valid.eq(lane.done.valid & weighs),
                weigher.size.eq(lane.size[:MAGNITUDE_BITS]),
                weigher.negative.eq(lane.negative),
            ]
            if self._lists:
                rows = self._lists[number]
                m.d.comb += Cat(rows.building, rows.cut).eq(listing)
                m.d.comb += [rows.done.eq(lane.done), rows.size.eq(lane.size)]

    def _feed_digits(self, m: Module) -> None:
        params, issuer, digit = self.params, self._issuer, self.digit
        lane_bits = exact_log2(params.column_lanes)
        moving = issuer.running & (issuer.current.command.source == Source.STEP)
        stepping, pricing = (
            register(m, moving & wanted)
            for wanted in (~issuer.current.prices, issuer.current.prices)
        )
        fold = register(m, issuer.fold)
        for lane, operand in enumerate(self._array.digits):
            # The iCE40 has no LUT RAM, and flip-flops are dearer there than a block.
            attrs = {"ram_style": "block", "no_rw_check": 1} if params.spram else {}
            ram = add_memory(
                m,
                f"digits_{lane}",
                shape=operand.shape(),
                depth=max(params.max_folds, 2),
                attrs=attrs,
            )
            writer, reader = ram.write_port(), ram.read_port()
            m.d.comb += [
                writer.en.eq(digit.valid & (digit.column[:lane_bits] == lane)),
                writer.addr.eq(digit.column[lane_bits:]),
                writer.data.eq(digit.word),
                reader.addr.eq(issuer.fold),
            ]
            word = Mux(stepping, reader.data, 0)
            for number, column in enumerate(
                range(lane, params.exchange_columns, params.column_lanes)
            ):
                word |= Mux(pricing & (fold == number), self.point[column], 0)
            m.d.comb += operand.eq(register(m, word, "digit"))

    def _feed_rows(self, m: Module) -> Value:
        """Give the array its addresses and weights. High when the addresses are a weighing's."""
        params, issuer, probe, stages = self.params, self._issuer, self.probe, self.stages
        command = issuer.current.command
        # Weights reach the array long after their rows were read, so the rows are counted afresh.
        ahead = stages.size + stages.y - stages.operand
        weighing = delay_flag(m, issuer.running & command.weigh, ahead)
        counted = Signal(range(params.max_groups), reset_less=True)
        m.d.sync += counted.eq(Mux(weighing, counted + 1, 0))
        fold = Mux(probe.valid, probe.fold, issuer.fold)
        tile_bits = exact_log2(params.max_tiles)
        for number, (beat, weigher) in enumerate(zip(issuer.beats, self._weighers, strict=True)):
            group = Mux(command.weigh, counted, Mux(probe.valid, probe.group, beat.group))
            tile = (group | fold[::-1].shift_left(tile_bits - len(fold)))[:tile_bits]
            weight = weigher.y
            if self._lists:
                weight |= delay(
                    m, Mux(probe.lanes[number], probe.weight, 0), stages.operand, "probe"
                )
            m.d.comb += [
                self._array.tiles[number].eq(Cat(tile, command.limb)),
                self._array.weights[number].eq(weight),
            ]
        return weighing

    def _sum_columns(self, m: Module, weighing: Value) -> None:
        lag = self.stages.column_sum
        adding = delay_flag(m, weighing | self.probe.sums, lag)
        clearing = register(m, self._lanes[0].opening | self.probe.opens)
        for total, addend in zip(self.gradient, self._array.column_sums, strict=True):
            accumulate(m, total, addend, adding, clearing)

    def _sum_rows(self, m: Module) -> None:
        lanes, weighers, stages = self._lanes, self._weighers, self.stages

        m.d.comb += self.best.eq(tree(m, [lane.best for lane in lanes], partial(_larger, m)))
        overflow = tree(m, [lane.overflow for lane in lanes], operator.or_)
        m.d.comb += self.overflow.eq(overflow & self.busy)

        # The first lane has a row in every group, so its beats stand for all.
        for total, terms, stage in (
            (self.total, [lane.size[:MAGNITUDE_BITS] for lane in lanes], 0),
            (self.mass, [weigher.weight for weigher in weighers], stages.weight),
            (self.moment, [weigher.product for weigher in weighers], stages.weighted),
        ):
            adding = delay(m, lanes[0].done.completes, stage + stages.row_tree)
            accumulate(m, total, tree(m, terms, operator.add), adding, lanes[0].opening)


def _larger(m: Module, a: Any, b: Any) -> Any:
    """The lanes are far apart, so choosing takes a cycle of its own; by then they stand still."""
    return a.shape()(Mux(register(m, b.size > a.size, "second"), b, a))
