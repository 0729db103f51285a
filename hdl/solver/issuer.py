"""Counts through a pass, and tells each row lane which row and fold come next."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import LONG_LIST
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.ops import delay, delay_flag, register, tree
from fpgafit.hdl.solver.isa import PASS, Source
from fpgafit.hdl.solver.layouts import beat_layout, shape_layout
from fpgafit.hdl.solver.shortlist import Shortlist
from fpgafit.hdl.solver.stages import Stages

REQUEST = data.StructLayout(
    {
        "command": PASS,
        "prices": 1,  # Try the point, and list the high rows unless `listed` is set.
        "listed": 1,  # Visit only the listed rows...
        "halved": 1,  # ...and only every other one.
        "odd": 1,
    }
)


class Issuer(wiring.Component):
    """`start` begins the pass in `request`; `again` repeats a weighing for the next fold.

    A pass that moves r visits every fold of each row. A weighing keeps to one fold, so that the
    gradient needs only one accumulator for each column lane. `current` holds the request, and
    `busy` is high from the next cycle until the pipeline has drained. `running`, `fold` and `beats`
    are at stage 0.
    """

    shape: Any
    start: Signal
    again: Signal
    request: Any
    current: Any
    busy: Signal
    long_list: Signal
    running: Signal
    fold: Signal
    beats: Any

    def __init__(self, params: SolverParams, lists: list[Shortlist]) -> None:
        self.params, self.lists = params, lists
        super().__init__(
            {
                "shape": In(shape_layout(params)),
                "start": In(1),
                "again": In(1),
                "request": In(REQUEST),
                "current": Out(REQUEST),
                "busy": Out(1),
                "long_list": Out(1),
                "running": Out(1),
                "fold": Out(range(params.max_folds)),
                "beats": Out(data.ArrayLayout(beat_layout(params), params.row_lanes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, stages, command = self.shape, Stages(self.params), self.current.command
        group, last_group = (Signal.like(shape.last_group, reset_less=True) for _ in range(2))
        fold, counting = Signal.like(self.fold, reset_less=True), Signal()
        moves, begins = command.source == Source.STEP, self.start | self.again
        halved = self.current.halved
        completes = ~moves | (fold == shape.last_fold)
        at_end = (group | halved) == (last_group | halved)

        m.d.sync += counting.eq(begins | counting & ~(completes & at_end))
        with m.If(~counting):
            m.d.sync += group.eq(self.start & self.request.halved & self.request.odd)
        with m.Elif(completes):
            m.d.sync += group.eq(((group | halved) + 1) | (group[0] & halved))
        with m.If(self.start | counting & moves & completes):
            m.d.sync += fold.eq(0)
        with m.Elif(self.again | counting & moves):
            m.d.sync += fold.eq(fold + 1)
        with m.If(self.start):
            m.d.sync += self.current.eq(self.request)
        with m.If(self.again):
            m.d.sync += command.source.eq(Source.NOTHING)

        if self.lists:
            longest = tree(m, [rows.length for rows in self.lists], lambda a, b: Mux(a > b, a, b))
            last_listed = register(m, Mux(longest == 0, 0, longest - 1))
            m.d.sync += self.long_list.eq(longest > LONG_LIST)
            with m.If(self.start):
                m.d.sync += last_group.eq(Mux(self.request.listed, last_listed, shape.last_group))
        else:
            m.d.comb += last_group.eq(shape.last_group)

        # A list takes a cycle to read.
        lag = stages.issue - 2
        active = delay_flag(m, counting, lag)
        dense, opens, continues, completes, at_end = (
            delay(m, value, lag)
            for value in (group, register(m, begins), moves & (fold != 0), completes, at_end)
        )
        for lane, beat in enumerate(self.beats):
            row, valid = dense, ~at_end | shape.last_lanes[lane]
            if self.lists:
                m.d.comb += self.lists[lane].place.eq(group)
                row = Mux(self.current.listed, self.lists[lane].group, row)
                valid = Mux(self.current.listed, self.lists[lane].listed, valid)
            valid &= active
            fields = Cat(row, valid, opens, valid & continues, valid & completes)
            m.d.comb += beat.eq(register(m, fields, "beat"))
        m.d.comb += [
            self.running.eq(delay_flag(m, active, 1)),
            self.fold.eq(delay(m, fold, lag + 1)),
        ]

        rows_done = lag + stages.best - 1
        columns_done = lag + stages.size + stages.y - stages.operand + stages.column_sum
        draining = Signal(range(columns_done + 1))
        with m.If(counting):
            m.d.sync += draining.eq(Mux(command.weigh, columns_done, rows_done))
        with m.Elif(draining != 0):
            m.d.sync += draining.eq(draining - 1)
        m.d.sync += self.busy.eq(begins | counting | (draining != 0))
        return m
