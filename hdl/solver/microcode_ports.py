"""Connects what the microcode can name (flags, launches, ports and sinks) to the core's blocks."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.utils import exact_log2

from fpgafit.golden.solver.formats import GAP, SHARE, SUM
from fpgafit.golden.solver.params import RESIDUAL, SolverParams
from fpgafit.golden.solver.registers import SWEEPS_SHIFT, Method, Norm
from fpgafit.hdl.arith.ops import delay, hold, register
from fpgafit.hdl.solver.blocks import Blocks
from fpgafit.hdl.solver.isa import PORT_FRACTION, Kind, Op, Port, Sink, Unit, When
from fpgafit.hdl.solver.stages import Stages

_SWEEP_FRACTION = SUM.fraction - SWEEPS_SHIFT


def show_flags(
    m: Module, params: SolverParams, blocks: Blocks, loaded: Value, replying: Value
) -> None:
    registers, sequencer, step = blocks.registers, blocks.sequencer, blocks.step
    exchange, ingress = blocks.exchange, blocks.ingress
    minimax = registers["mode.norm"] == Norm.LINF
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
    if exchange:
        narrow_enough = registers["columns"] <= params.exchange_columns
        flags[When.CAN_EXCHANGE] = register(m, minimax & ~registers["mode.trace"] & narrow_enough)
        flags[When.FOUND] = exchange.found
    m.d.comb += [sequencer.flags[when.value].eq(flag) for when, flag in flags.items()]


def dispatch(m: Module, params: SolverParams, blocks: Blocks) -> None:
    """Send each word to its block. An engine counts as busy from the word that starts it."""
    sequencer, step, engine, exchange = (
        blocks.sequencer,
        blocks.step,
        blocks.engine,
        blocks.exchange,
    )
    word, turn = sequencer.word, sequencer.turn
    term = word.body.term
    reads_gradient = (term.kind == Kind.PORT) & (term.a.address == Port.GRADIENT.value)
    ends_fold = turn.more & turn.j[: exact_log2(params.column_lanes)].all()
    again = register(m, step.issue & reads_gradient & ends_fold)
    sweeps = register(m, blocks.launches(Unit.SWEEP))
    m.d.comb += [
        step.issue.eq(sequencer.issue & (word.op == Op.TERM)),
        step.term.eq(term),
        step.turn.eq(turn),
        sequencer.overflow.eq(step.overflow | engine.overflow),
        engine.start.eq(sweeps),
        engine.again.eq(again),
        engine.request.command.eq(register(m, word.body.launch.command)),
    ]
    busy = sweeps | again | engine.busy
    if exchange:
        searched = Signal()  # So the gradient is the exchange unit's.
        m.d.sync += searched.eq(exchange.start | searched & ~sweeps)
        m.d.comb += [
            exchange.start.eq(register(m, blocks.launches(Unit.EXCHANGE))),
            exchange.columns.eq(blocks.registers["columns"][: len(exchange.columns)]),
            exchange.again.eq(again & searched),
            engine.again.eq(again & ~searched),
            engine.point.eq(exchange.digits),
        ]
        with m.If(exchange.price):
            m.d.comb += [engine.start.eq(1), engine.request.eq(exchange.request)]
        busy |= exchange.start | exchange.busy
    m.d.comb += sequencer.engines_busy.eq(busy)


def read_ports(m: Module, params: SolverParams, blocks: Blocks) -> None:
    """Answer the step unit's `port`."""
    registers, step = blocks.registers, blocks.step
    engine, exchange = blocks.engine, blocks.exchange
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
        value |= Mux(
            delay(m, step.reading & (step.port == port), cut),
            word.shift_left(PORT_FRACTION - fraction),
            0,
        )
    m.d.comb += step.port_value.eq(delay(m, value, cut, "port_value"))


def write_sinks(m: Module, params: SolverParams, blocks: Blocks) -> None:
    step, engine, exchange = blocks.step, blocks.engine, blocks.exchange
    egress, cut = blocks.egress, Stages(params).cut
    m.d.comb += [
        egress.write.eq((step.sink == Sink.WORD) | egress.last),
        egress.last.eq(step.sink == Sink.LAST_WORD),
        egress.word.eq(step.total),
    ]
    for sink, shift in ((Sink.GAIN, engine.gain), (Sink.SHARPNESS, engine.sharpness)):
        hold(m, shift, step.result.shift, step.late_sink == sink)
    digit = step.total[SUM.fraction - params.operand.fraction :][: params.operand_bits]
    m.d.comb += engine.digit.eq(delay(m, Cat(step.sink == Sink.DIGIT, step.sink_index, digit), cut))
    if not exchange:
        return

    search, whole = exchange.search, step.total[SUM.fraction :]
    fraction = step.total[SUM.fraction - SHARE.fraction : SUM.fraction]
    share = register(m, Mux(whole.any(), SHARE.most, fraction))
    for sink, setting, word in (
        (Sink.LEVEL, search.level, share),
        (Sink.THRESHOLD, search.threshold, share),
        (Sink.TOLERANCE, search.tolerance, share),
        (Sink.BUDGET, search.budget, register(m, step.total[SWEEPS_SHIFT:][: len(search.budget)])),
    ):
        hold(m, setting, word, register(m, step.sink == sink))
