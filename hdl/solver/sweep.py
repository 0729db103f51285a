"""The sweep engine: passes over the matrix and the residual, a tile a cycle."""

import operator
from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from fpgafit.golden.registers import Words
from fpgafit.golden.solver.formats import SHARE, SHIFT_BITS
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.ops import delay, delay_flag, register, tree
from fpgafit.hdl.solver.array import PRODUCT_STAGE, Array, load_layout
from fpgafit.hdl.solver.isa import PASS, Source
from fpgafit.hdl.solver.layouts import (
    LANE_SETTINGS,
    MAGNITUDE_BITS,
    Stages,
    candidate_layout,
    probe_layout,
    shape_layout,
)
from fpgafit.hdl.solver.row_lane import RowLane, sample_layout
from fpgafit.hdl.solver.shortlist import Shortlist
from fpgafit.hdl.solver.weigher import WEIGHER_SETTINGS, Weigher, decode

REQUEST = data.StructLayout(
    {
        "command": PASS,
        "prices": 1,  # Leave r as it is, and list the high rows unless `listed` is set.
        "listed": 1,  # Visit only the listed rows.
    }
)
ISSUE_CYCLES = 3
"""From `start` to stage 0."""


class SweepEngine(wiring.Component):
    """Runs one pass for each `start`, and is `busy` from the next cycle until its results stand.

              digits                                       gradient = Qᵀy
                ▼                                                ▲
    counter ─▶ Array ─▶ RowLanes ─▶ |r| ─▶ Weighers ─▶ y ─▶ the same Array
                                     ▼         ▼
                                peak, total   mass, moment

    A pass either moves r, using the array's row sums, or weighs it, using the column sums. It takes
    a cycle for each tile, or for each group of rows if it uses neither, and then drains. Between
    passes, `probe` sends single rows down the column sums for the exchange unit.
    """

    shape: Any
    load: Any
    sample: Any
    start: Signal
    request: Any
    busy: Signal
    gain: Signal
    sharpness: Signal
    cut: Signal
    digits: Any
    probe: Any
    fold: Signal
    best: Any
    total: Signal
    mass: Signal
    moment: Signal
    gradient: Any
    column_sums: Any
    overflow: Signal

    def __init__(self, params: SolverParams, contents: Words | None) -> None:
        self.params, self.stages = params, Stages(params)
        self.array = Array(params, contents)
        row_bits, bits = exact_log2(params.max_rows), params.operand.fraction
        digits = data.ArrayLayout(self.array.digits.shape(), params.max_folds)
        super().__init__(
            {
                "shape": In(shape_layout(params)),
                "load": In(load_layout(params)),
                "sample": In(sample_layout(params)),
                "start": In(1),
                "request": In(REQUEST),
                "busy": Out(1),
                "gain": In(SHIFT_BITS),
                "sharpness": In(SHIFT_BITS),
                "cut": In(SHARE.width),
                "digits": In(digits),
                "probe": In(probe_layout(params)),
                "fold": In(range(params.max_folds)),  # Which fold `gradient` shows next cycle.
                "best": Out(candidate_layout(params)),
                "total": Out(MAGNITUDE_BITS + row_bits),
                "mass": Out(bits + row_bits),
                "moment": Out(2 * bits + row_bits),
                "gradient": Out(data.ArrayLayout(signed(2 * bits + row_bits + 1), params.column_lanes)),
                "column_sums": Out(self.array.column_sums.shape()),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, stages = self.params, self.stages
        m.submodules.array = array = self.array
        m.d.comb += [array.load.eq(self.load), self.column_sums.eq(array.column_sums)]
        request = Signal(REQUEST, reset_less=True)
        with m.If(self.start):
            m.d.sync += request.eq(self.request)
        command = request.command

        lanes = [RowLane(params, lane) for lane in range(params.row_lanes)]
        weighers = [Weigher(params) for _ in lanes]
        lists = [Shortlist(params) for _ in lanes] if params.exchange_columns else []
        for kind, blocks in (("lane", lanes), ("weigher", weighers), ("list", lists)):
            for number, block in enumerate(blocks):
                m.submodules[f"{kind}_{number}"] = block
        self._distribute(m, request, lanes, weighers, lists)
        running, fold = self._issue(m, request, lanes, lists)

        moving = register(m, running & (command.source == Source.STEP))
        m.d.comb += array.digits.eq(register(m, Mux(moving, self._digits(register(m, fold)), 0)))

        # The weights reach the array long after their rows were read, so its addresses are counted
        # afresh, two cycles ahead of them.
        ahead = stages.magnitude + Weigher.LATENCY - 2
        weighing = delay_flag(m, running & command.weigh, ahead)
        back_group, back_fold = self._count(m, weighing, self.shape.last_fold, ~self.busy)
        probe = self.probe
        for number, (lane, weigher) in enumerate(zip(lanes, weighers, strict=True)):
            group = Mux(weighing, back_group, Mux(probe.valid, probe.group, lane.beat.group))
            folds = Mux(weighing, back_fold, Mux(probe.valid, probe.fold, fold))
            tile = (group << self.shape.stride_bits | folds)[: exact_log2(params.max_tiles)]
            m.d.comb += array.tiles[number].eq(Cat(tile, command.limb))
            weight = weigher.y
            if lists:
                weight |= delay(m, Mux(probe.valid & (probe.lane == number), probe.weight, 0), 2)
            m.d.comb += [array.weights[number].eq(weight), lane.row_sum.eq(array.row_sums[number])]

        self._sum_columns(
            m,
            weighing | probe.valid,
            Mux(weighing, back_fold, probe.fold),
            Mux(weighing, back_group == 0, probe.restarts),
        )
        self._sum_rows(m, lanes, weighers)
        return m

    def _digits(self, fold: Value) -> Value:
        return self.digits.as_value().word_select(fold, self.array.digits.shape().size)

    def _count(self, m: Module, enable: Value, last_fold: Value, clear: Value) -> tuple[Any, Any]:
        """A group and a fold within it, stepping while `enable` is high."""
        group = Signal(range(self.params.max_groups), reset_less=True)
        fold = Signal(range(self.params.max_folds), reset_less=True)
        with m.If(clear):
            m.d.sync += Cat(group, fold).eq(0)
        with m.Elif(enable & (fold == last_fold)):
            m.d.sync += [group.eq(group + 1), fold.eq(0)]
        with m.Elif(enable):
            m.d.sync += fold.eq(fold + 1)
        return group, fold

    def _issue(
        self, m: Module, request: Any, lanes: Sequence[RowLane], lists: Sequence[Shortlist]
    ) -> tuple[Value, Value]:
        """Send each lane its beats. Gives, at stage 0, whether there is a beat and its fold."""
        shape, stages = self.shape, self.stages
        counting, opening = Signal(), register(m, self.start)
        last_group, last_fold = Signal.like(shape.last_group), Signal.like(shape.last_fold)
        with m.If(self.start):
            asked = self.request.command
            folded = asked.weigh | (asked.source == Source.STEP)
            m.d.sync += [last_group.eq(shape.last_group), last_fold.eq(Mux(folded, shape.last_fold, 0))]
        group, fold = self._count(m, counting, last_fold, ~counting)
        completes, at_end = fold == last_fold, group == last_group
        m.d.sync += counting.eq(self.start | counting & ~(completes & at_end))
        if lists:
            longest = tree(m, [each.length for each in lists], lambda a, b: Mux(a > b, a, b))
            last_listed = register(m, Mux(longest == 0, 0, longest - 1))
            with m.If(self.start & self.request.listed):
                m.d.sync += last_group.eq(last_listed)

        active = delay_flag(m, counting, 1)
        dense, opens, continues, completes, at_end = (
            register(m, value) for value in (group, opening, fold != 0, completes, at_end)
        )
        for number, lane in enumerate(lanes):
            row, valid = dense, ~at_end | shape.last_lanes[number]
            if lists:
                m.d.comb += lists[number].place.eq(group)
                row = Mux(request.listed, lists[number].group, row)
                valid = Mux(request.listed, lists[number].listed, valid)
            valid &= active
            beat = Cat(row, valid, opens, valid & continues, valid & completes)
            m.d.comb += lane.beat.eq(register(m, beat, "beat"))

        rows_done = ISSUE_CYCLES - 2 + stages.magnitude + stages.row_tree
        columns_done = rows_done + Weigher.LATENCY + PRODUCT_STAGE - 2
        draining = Signal(range(columns_done + 1))
        with m.If(counting):
            m.d.sync += draining.eq(Mux(request.command.weigh, columns_done, rows_done))
        with m.Elif(draining != 0):
            m.d.sync += draining.eq(draining - 1)
        m.d.sync += self.busy.eq(self.start | counting | (draining != 0))
        return delay_flag(m, active, 1), delay(m, fold, 2)

    def _distribute(
        self,
        m: Module,
        request: Any,
        lanes: Sequence[RowLane],
        weighers: Sequence[Weigher],
        lists: Sequence[Shortlist],
    ) -> None:
        """Pass the settings from lane to lane, while the first beat is still in the array."""
        command = request.command
        rests = command.weigh & (command.source == Source.NOTHING)
        stores = (command.source != Source.NOTHING) & ~request.prices
        shared = [
            LANE_SETTINGS(Cat(command.source, self.gain, stores, ~rests)),
            WEIGHER_SETTINGS(
                Cat(decode(command.weighting), self.sharpness, self.best.size[:MAGNITUDE_BITS])
            ),
            command.weigh,
            request.prices & ~request.listed,
            self.cut,
        ]
        sample = self.sample
        for number, (lane, weigher) in enumerate(zip(lanes, weighers, strict=True)):
            if len(lanes) > 1 and number % max(len(lanes) // 4, 2) == 0:
                shared = [register(m, setting, "setting") for setting in shared]
                sample = register(m, sample, "sample")
            lane_settings, weigher_settings, weighs, building, cut = shared
            m.d.comb += [
                lane.settings.eq(lane_settings),
                lane.sample.eq(sample),
                weigher.settings.eq(weigher_settings),
                weigher.valid.eq(lane.done.valid & weighs),
                weigher.size.eq(lane.size[:MAGNITUDE_BITS]),
                weigher.negative.eq(lane.negative),
            ]
            if lists:
                rows = lists[number]
                m.d.comb += Cat(rows.building, rows.cut, rows.done, rows.size).eq(
                    Cat(building, cut, lane.done, lane.size)
                )

    def _sum_rows(self, m: Module, lanes: Sequence[RowLane], weighers: Sequence[Weigher]) -> None:
        def larger(a: Any, b: Any) -> Any:
            return a.shape()(Mux(b.size > a.size, b, a))

        m.d.comb += self.best.eq(tree(m, [lane.best for lane in lanes], larger))
        m.d.sync += self.overflow.eq(Cat(lane.overflow for lane in lanes).any() & self.busy)

        # The first lane has a row in every group, so its beats stand for all.
        beat = lanes[0].done
        for total, terms, stage in (
            (self.total, [lane.size[:MAGNITUDE_BITS] for lane in lanes], 0),
            (self.mass, [weigher.weight for weigher in weighers], Weigher.WEIGHT_STAGE),
            (self.moment, [weigher.product for weigher in weighers], Weigher.PRODUCT_STAGE),
        ):
            running = Signal.like(total, reset_less=True)
            addend = tree(m, terms, operator.add)
            adds = delay(m, beat.completes, stage + self.stages.row_tree)
            with m.If(lanes[0].beat.opens):
                m.d.sync += running.eq(0)
            with m.Elif(adds):
                m.d.sync += running.eq(running + addend)
            m.d.comb += total.eq(running)

    def _sum_columns(self, m: Module, valid: Value, fold: Value, restarts: Value) -> None:
        """Add each fold's column sums to the gradient. The arguments go with the tile's address."""
        lag = PRODUCT_STAGE + self.stages.row_tree
        valid, fold = delay_flag(m, valid, lag - 1), delay(m, fold, lag - 1)
        shown = register(m, Mux(valid, fold, self.fold), "shown_fold")
        valid, restarts = delay_flag(m, valid, 1), delay(m, restarts, lag)
        for shown_sum, addend in zip(self.gradient, self.array.column_sums, strict=True):
            sums = Signal(data.ArrayLayout(shown_sum.shape(), self.params.max_folds), reset_less=True)
            m.d.comb += shown_sum.eq(sums[shown])
            updated = Signal.like(shown_sum)
            m.d.comb += updated.eq(addend + Mux(restarts, 0, shown_sum))
            for number, fold_sum in enumerate(sums):
                with m.If(valid & (shown == number)):
                    m.d.sync += fold_sum.eq(updated)
