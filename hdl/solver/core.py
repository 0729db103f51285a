"""The solver core: its blocks, and the wiring between them."""

from dataclasses import fields
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from fpgafit.golden.registers import Image
from fpgafit.golden.solver.formats import GAP, SHARE, SUM
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.golden.solver.registers import (
    SWEEPS_SHIFT,
    Constants,
    Method,
    Norm,
    register_map,
)
from fpgafit.hdl.arith.ops import delay, register
from fpgafit.hdl.bus.ports import Core
from fpgafit.hdl.bus.register_file import RegisterFile
from fpgafit.hdl.solver import microcode
from fpgafit.hdl.solver.egress import Egress
from fpgafit.hdl.solver.exchange import ExchangeUnit
from fpgafit.hdl.solver.ingress import Ingress
from fpgafit.hdl.solver.isa import PORT_FRACTION, Kind, Op, Port, Sink, Unit, When
from fpgafit.hdl.solver.sequencer import Sequencer
from fpgafit.hdl.solver.stages import Stages
from fpgafit.hdl.solver.step_unit import StepUnit
from fpgafit.hdl.solver.sweep import SweepEngine

_SWEEP_FRACTION = SUM.fraction - SWEEPS_SHIFT


class SolverCore(Core):
    """Takes frames of b on `i`, and answers each on `o`. With an `image`, it works from reset.

    i ─▶ Ingress ─▶ SweepEngine ◀──▶ ExchangeUnit
                      ▲     │ ports      ▲    │
                sinks │     ▼            │    │
        Sequencer ─▶ StepUnit ◀──────────┴────┘
                        └─▶ Egress ─▶ o
    """

    def __init__(self, params: SolverParams, image: Image | None = None) -> None:
        super().__init__(register_map(params), output_width=SUM.width)
        self.params = params
        self.program = program = microcode.program(params)

        contents = self.map.contents("transform", image).tolist()
        contents += [0] * ((1 << program.address_bits) - len(contents))
        loaded = dict(enumerate(self.map.contents("constants", image).tolist(), program.constants_address))
        for address, word in (loaded | program.literals).items():
            contents[address] = word

        self._registers = RegisterFile(self.map, image)
        self._sequencer = Sequencer(params, program)
        self._step = StepUnit(params, program.address_bits, contents)
        self._engine = SweepEngine(params, self.map.contents("matrix", image) if image else None)
        self._exchange = ExchangeUnit(params, self._engine) if params.exchange_columns else None
        self._ingress, self._egress = Ingress(params), Egress(params)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name in ("registers", "sequencer", "step", "engine", "exchange", "ingress", "egress"):
            if block := getattr(self, f"_{name}"):
                m.submodules[name] = block
        wiring.connect(m, wiring.flipped(self.bus), self._registers.bus)
        wiring.connect(m, wiring.flipped(self.i), self._ingress.i)
        wiring.connect(m, wiring.flipped(self.o), self._egress.o)
        m.d.comb += self.irq.eq(self._registers.irq)

        loaded = self._configure(m)
        self._load(m)
        replying = self._run_jobs(m, loaded)
        self._issue(m, loaded, replying)
        self._read_ports(m)
        self._write_sinks(m)
        return m

    def _launches(self, unit: Unit) -> Value:
        word = self._sequencer.word
        return self._sequencer.issue & (word.op == Op.LAUNCH) & (word.body.launch.unit == unit)

    def _configure(self, m: Module) -> Value:
        """Work out the matrix's shape in tiles. Gives whether there is one, and it fits."""
        params, registers, sequencer = self.params, self._registers, self._sequencer
        shape, lane_bits = self._engine.shape, exact_log2(params.row_lanes)
        last_row = register(m, (registers["rows"] - 1)[: exact_log2(params.max_rows)])
        last_column = register(m, (registers["columns"] - 1)[: len(sequencer.last_column)])
        last_fold = last_column[exact_log2(params.column_lanes) :]
        m.d.comb += [
            sequencer.last_column.eq(last_column),
            shape.last_group.eq(last_row[lane_bits:]),
            shape.last_fold.eq(last_fold),
        ]
        m.d.sync += [
            sequencer.last_unknown.eq(registers["unknowns"] - 1),
            shape.last_lanes.eq(Cat(last_row[:lane_bits] >= lane for lane in range(params.row_lanes))),
            shape.stride_bits.eq(sum(last_fold[bit:].any() for bit in range(len(last_fold)))),
        ]
        fits = (shape.last_group << shape.stride_bits)[exact_log2(params.max_tiles) :] == 0
        return register(m, fits & (registers["rows"] != 0))

    def _load(self, m: Module) -> None:
        windows, load = self._registers.windows, self._engine.load
        matrix, transform, constants = (windows[name] for name in ("matrix", "transform", "constants"))
        assert len(constants.index) >= (len(fields(Constants)) - 1).bit_length()
        constant = self.program.constants_address | constants.index
        m.d.comb += [
            load.enable.eq(matrix.w_en),
            Cat(load.column_lane, load.row_lane, load.tile).eq(matrix.index),
            load.word.eq(matrix.w_data[: len(load.word)]),
            self._step.load.enable.eq(transform.w_en | constants.w_en),
            self._step.load.address.eq(Mux(constants.w_en, constant, transform.index)),
            self._step.load.word.eq(transform.w_data),
        ]

    def _run_jobs(self, m: Module, loaded: Value) -> Value:
        """Keep the status and the cycle counts. Gives whether a reply has been begun."""
        registers, sequencer = self._registers, self._sequencer
        ingress, egress = self._ingress, self._egress
        running, replying = Signal(), Signal()
        busy = ingress.active | running | egress.pending
        begins = register(m, self._launches(Unit.BEGIN))
        m.d.comb += [
            registers["status.busy"].eq(busy),
            ingress.rows.eq(registers["rows"]),
            ingress.hold.eq(registers.pending),
            ingress.release.eq(register(m, self._launches(Unit.RELEASE)) | registers["control.abort"]),
            self._engine.sample.eq(ingress.sample),
            sequencer.abort.eq(registers["control.abort"]),
            sequencer.reply_room.eq(egress.room),
            egress.promised.eq(sequencer.promises),
            registers.events["not_loaded"].eq(begins & ~loaded),
            registers.events["short_frame"].eq(begins & loaded & ingress.short),
            registers.events["long_frame"].eq(begins & loaded & ingress.long),
            registers.events["done"].eq(self.o.valid & self.o.ready & self.o.payload.last),
        ]
        with m.If(sequencer.promises):
            goes_on = sequencer.word.body.term.sink != Sink.LAST_WORD
            m.d.sync += Cat(running, replying).eq(goes_on.replicate(2))
        with m.If(begins):
            m.d.sync += running.eq(1)
        with m.If(sequencer.aborted):
            m.d.sync += running.eq(replying)

        # A job's count takes b to arrive at a word a cycle, and leaves out waits for the reader.
        m.d.comb += egress.cycles.eq(_count(m, ~register(m, sequencer.starved & self.o.valid & ~self.o.ready), begins, registers["rows"] + _UNCOUNTED))
        m.d.comb += registers["busy_cycles"].eq(_count(m, register(m, busy), registers["control.clear"], Const(0)))
        return replying

    def _issue(self, m: Module, loaded: Value, replying: Value) -> None:
        registers, sequencer, step = self._registers, self._sequencer, self._step
        engine, exchange, ingress = self._engine, self._exchange, self._ingress
        word, minimax = sequencer.word, registers["mode.norm"] == Norm.LINF
        flags = {
            When.ALWAYS: Const(1),
            When.NEGATIVE: step.total[-1],
            When.FRAME: ingress.full,
            When.BAD_FRAME: register(m, ingress.short | ingress.long | ~loaded),
            When.REPLYING: replying,
            When.MINIMAX: minimax,
            When.SQUARES: registers["mode.norm"] == Norm.L2,
            When.EULER: registers["mode.method"] == Method.EULER,
            When.TRACE: registers["mode.trace"],
            When.LONG_TRANSFORM: registers["mode.long_transform"],
        }
        # Starts are registered, and the engines count as busy meanwhile.
        sweeps = register(m, self._launches(Unit.SWEEP))
        term, turn = word.body.term, sequencer.turn
        reads_gradient = (term.kind == Kind.PORT) & (term.a.address == Port.GRADIENT.value)
        ends_fold = turn.more & turn.j[: exact_log2(self.params.column_lanes)].all()
        again = register(m, step.issue & reads_gradient & ends_fold)
        m.d.comb += [
            step.issue.eq(sequencer.issue & (word.op == Op.TERM)),
            step.term.eq(word.body.term),
            step.turn.eq(sequencer.turn),
            sequencer.overflow.eq(step.overflow | engine.overflow),
            engine.start.eq(sweeps),
            engine.again.eq(again),
            engine.request.command.eq(register(m, word.body.launch.command)),
        ]
        busy = sweeps | again | engine.busy
        if exchange:
            narrow_enough = registers["columns"] <= self.params.exchange_columns
            flags[When.CAN_EXCHANGE] = register(m, minimax & ~registers["mode.trace"] & narrow_enough)
            flags[When.FOUND] = exchange.found
            m.d.comb += [
                exchange.start.eq(register(m, self._launches(Unit.EXCHANGE))),
                exchange.columns.eq(registers["columns"][: len(exchange.columns)]),
            ]
            searched = Signal()  # So the gradient is the exchange unit's.
            m.d.sync += searched.eq(exchange.start | searched & ~sweeps)
            m.d.comb += [
                exchange.again.eq(again & searched),
                engine.again.eq(again & ~searched),
                engine.point.eq(exchange.digits),
            ]
            with m.If(exchange.price):
                m.d.comb += [engine.start.eq(1), engine.request.eq(exchange.request)]
            busy |= exchange.start | exchange.busy
        m.d.comb += sequencer.engines_busy.eq(busy)
        m.d.comb += [sequencer.flags[when.value].eq(flag) for when, flag in flags.items()]

    def _read_ports(self, m: Module) -> None:
        """Answer the step unit's `port`."""
        params, registers, step = self.params, self._registers, self._step
        engine, exchange = self._engine, self._exchange
        lane_bits, product_fraction = exact_log2(params.column_lanes), 2 * params.operand.fraction
        index, cut = step.port_index, Stages(params).cut
        gradient = engine.gradient[index[:lane_bits]]
        ports = {
            Port.GAP: (registers["gap"], GAP.fraction),
            Port.MAX_SWEEPS: (registers["max_sweeps"], _SWEEP_FRACTION),
            Port.PEAK: (engine.best.size, RESIDUAL.fraction),
            Port.TOTAL: (engine.total, RESIDUAL.fraction),
            Port.MASS: (engine.mass, params.operand.fraction),
            Port.MOMENT: (engine.moment, product_fraction),
            Port.GRADIENT: (delay(m, gradient, cut), product_fraction),
        }
        if exchange:
            digit = exchange.digits[index[: exact_log2(params.exchange_columns)]]
            ports |= {
                Port.POINT: (register(m, digit), params.operand.fraction),
                Port.EXCHANGES: (exchange.sweeps, _SWEEP_FRACTION),
                Port.DUAL_MASS: (exchange.mass, SHARE.fraction),
                Port.DUAL_MOMENT: (exchange.moment, 2 * SHARE.fraction),
            }
        value: Value = Const(0)
        for port, (word, fraction) in ports.items():
            value |= Mux(delay(m, step.reading & (step.port == port), cut), word.shift_left(PORT_FRACTION - fraction), 0)
        m.d.comb += step.port_value.eq(delay(m, value, cut, "port_value"))

    def _write_sinks(self, m: Module) -> None:
        params, step, engine, exchange = self.params, self._step, self._engine, self._exchange
        egress = self._egress
        m.d.comb += [
            egress.write.eq((step.sink == Sink.WORD) | egress.last),
            egress.last.eq(step.sink == Sink.LAST_WORD),
            egress.word.eq(step.total),
        ]
        for sink, shift in ((Sink.GAIN, engine.gain), (Sink.SHARPNESS, engine.sharpness)):
            with m.If(step.late_sink == sink):
                m.d.sync += shift.eq(step.result.shift)

        m.d.comb += [
            engine.digit.valid.eq(step.sink == Sink.DIGIT),
            engine.digit.column.eq(step.sink_index),
            engine.digit.word.eq(step.total[SUM.fraction - params.operand.fraction :][: params.operand_bits]),
        ]
        if not exchange:
            return

        search, whole = exchange.search, step.total[SUM.fraction :]
        share = Mux(whole.any(), SHARE.most, step.total[SUM.fraction - SHARE.fraction : SUM.fraction])
        for sink, setting, word in (
            (Sink.LEVEL, search.level, share),
            (Sink.THRESHOLD, search.threshold, share),
            (Sink.TOLERANCE, search.tolerance, share),
            (Sink.BUDGET, search.budget, step.total[SWEEPS_SHIFT:][: len(search.budget)]),
        ):
            with m.If(step.sink == sink):
                m.d.sync += setting.eq(word)


_UNCOUNTED = 7


def _count(m: Module, enable: Value, restart: Value, first: Value) -> Value:
    """A 32-bit counter that stays at 2**31 once it gets there."""
    count = Signal(32)
    with m.If(restart):
        m.d.sync += count.eq(first)
    with m.Elif(enable & ~count[-1]):
        m.d.sync += count.eq(count + 1)
    return count
