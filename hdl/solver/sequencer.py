"""Fetches the microcode and issues one word a cycle."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.solver.isa import FLOW, STORE_LATENCY, Op, Sink, When, word_layout
from fpgafit.hdl.solver.linker import Program


def turn_layout(params: SolverParams) -> data.StructLayout:
    """One turn of a statement's loops: its indices, and whether it begins or ends a sum."""
    index = range(params.max_columns)
    return data.StructLayout({"i": index, "j": index, "begins": 1, "ends": 1})


class Sequencer(wiring.Component):
    """Three stages that advance together, and stall together while the last one must wait.

        pc, i, j ──▶ ROM ──▶ word ──▶ `issue`
          ▲   │
          └───┴─ flow ROM

    The few bits that say how a word repeats have a ROM of their own, read a cycle ahead, so loops
    cost no cycles. A jump costs four. On `overflow` or `abort` everything in flight is allowed to
    finish, and the program goes on at the last `CATCH`'s handler or at its "abort" label.
    """

    last_column: Signal
    last_unknown: Signal
    flags: Signal
    engines_busy: Signal
    reply_room: Signal
    overflow: Signal
    abort: Signal
    issue: Signal
    word: Any
    turn: Any
    promises: Signal
    starved: Signal
    aborted: Signal

    def __init__(self, params: SolverParams, program: Program) -> None:
        self.params, self.program = params, program
        self._address = range(len(program.words))
        super().__init__(
            {
                "last_column": In(range(params.max_columns)),
                "last_unknown": In(range(params.max_columns)),
                "flags": In(len(When)),
                "engines_busy": In(1),
                "reply_room": In(1),
                "overflow": In(1),
                "abort": In(1),
                "issue": Out(1),
                "word": Out(word_layout(program.address_bits)),
                "turn": Out(turn_layout(params)),
                "promises": Out(1),  # The word being issued will add to the reply.
                "starved": Out(1),  # Waiting for room in the reply.
                "aborted": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        advance, jumping, target = Signal(), Signal(), Signal(self._address)
        pc, turn, fresh = self._count(m, advance, jumping, target)

        shape = self.word.shape()
        m.submodules.rom = rom = memory.Memory(
            shape=shape, depth=len(self.program.words), init=self.program.words
        )
        port = rom.read_port()
        m.d.comb += [port.addr.eq(pc), port.en.eq(advance)]
        fetched_turn = Signal.like(turn)
        fetched_pc, after, fetched_fresh = Signal.like(pc), Signal.like(pc), Signal()
        fetched, valid, replies = Signal(), Signal(), Signal()

        # `age` counts cycles since the last issue; `rested` compares it a cycle ahead.
        age, rested = Signal(range(STORE_LATENCY + 1)), Signal()
        with m.If(self.issue):
            m.d.sync += age.eq(1)
        with m.Elif(age != STORE_LATENCY):
            m.d.sync += age.eq(age + 1)
        m.d.sync += rested.eq(rested | (age >= self.word.wait - 1))
        with m.If(advance):
            sink = port.data.body.term.sink
            m.d.sync += [
                Cat(fetched_turn, fetched_pc, fetched_fresh).eq(Cat(turn, pc, fresh)),
                Cat(self.word, self.turn, after).eq(Cat(port.data, fetched_turn, fetched_pc + 1)),
                Cat(fetched, valid).eq(Cat(~jumping, fetched & ~jumping)),
                rested.eq(~fetched_fresh | (port.data.wait <= 1)),
                replies.eq((port.data.op == Op.TERM) & fetched_turn.ends & ((sink == Sink.WORD) | (sink == Sink.LAST_WORD))),
            ]

        self._control(m, advance, jumping, target, valid, rested, replies, age, after)
        return m

    def _count(self, m: Module, advance: Signal, jumping: Signal, target: Signal) -> tuple[Any, ...]:
        """The address and turn of the word to fetch, and whether this is its first turn."""
        pc, start, following = (Signal(self._address, name=name) for name in ("pc", "start", "following"))
        turn, fresh, begins = Signal(turn_layout(self.params)), Signal(init=1), Signal(init=1)
        i, j = (Signal.like(turn.i, name=name) for name in "ij")
        # A block RAM is too slow to close this loop on the ECP5.
        style = {} if self.params.spram else {"ram_style": "logic"}
        m.submodules.flow_rom = rom = memory.Memory(
            shape=FLOW, depth=len(self.program.flows), init=self.program.flows, attrs=style
        )
        port = rom.read_port()
        m.d.comb += [port.addr.eq(Mux(jumping, target, following)), port.en.eq(advance)]
        flow = port.data

        more_j = flow.over_j & (j != self.last_column)
        more_i = flow.over_i & (i != Mux(flow.unknowns, self.last_unknown, self.last_column))
        m.d.comb += [
            following.eq(Mux(more_j | more_i, start, pc + 1)),
            Cat(turn.i, turn.j, turn.begins).eq(Cat(i, j, begins)),
            turn.ends.eq(flow.last & ~(flow.sums & more_j)),
        ]
        with m.If(advance):
            m.d.sync += [pc.eq(port.addr), begins.eq(turn.ends | jumping)]
            with m.If(jumping | flow.last & ~more_j & ~more_i):
                m.d.sync += [start.eq(port.addr), i.eq(0), j.eq(0), fresh.eq(1)]
            with m.Elif(more_j):
                m.d.sync += [j.eq(j + 1), fresh.eq(0)]
            with m.Elif(more_i):
                m.d.sync += [i.eq(i + 1), j.eq(0), fresh.eq(0)]
        return pc, turn, fresh

    def _control(self, m: Module, *signals: Signal) -> None:
        advance, jumping, target, valid, rested, replies, age, after = signals
        word, labels = self.word, self.program.labels
        link, handler = Signal(self._address), Signal(self._address)
        trapped, aborting = Signal(), Signal()

        ready = valid & rested & ~(word.join & self.engines_busy) & ~trapped & ~jumping
        m.d.comb += [
            self.starved.eq(ready & replies & ~self.reply_room),
            self.issue.eq(ready & (~replies | self.reply_room)),
            self.promises.eq(self.issue & replies),
            advance.eq(self.issue | ~valid | jumping),
        ]

        jump = word.body.jump
        # After reset, jump to address 0.
        booted = Signal()
        m.d.sync += [booted.eq(1), jumping.eq(~booted), self.aborted.eq(0)]
        with m.If(self.issue), m.Switch(word.op):
            with m.Case(Op.JUMP):
                taken = self.flags.bit_select(jump.when.as_value(), 1) ^ jump.unless
                m.d.sync += [jumping.eq(taken), target.eq(jump.target)]
            with m.Case(Op.CALL):
                m.d.sync += [jumping.eq(1), target.eq(jump.target), link.eq(after)]
            with m.Case(Op.RETURN):
                m.d.sync += [jumping.eq(1), target.eq(link)]
            with m.Case(Op.CATCH):
                m.d.sync += handler.eq(jump.target)

        with m.If(trapped & (age == STORE_LATENCY) & ~self.engines_busy):
            m.d.sync += [
                Cat(trapped, aborting).eq(0),
                jumping.eq(1),
                target.eq(Mux(aborting, labels["abort"], handler)),
                self.aborted.eq(aborting),
            ]
        with m.If(self.overflow | self.abort):
            m.d.sync += trapped.eq(1)
        with m.If(self.abort):
            m.d.sync += aborting.eq(1)
