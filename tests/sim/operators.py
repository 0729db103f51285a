"""Cores that put the compiled simulator's arithmetic and its settling to the test."""

import operator
import random

from amaranth import Cat, Module, Mux, Signal

from fpgafit.hdl.bus.ports import Core
from tests.bus.tiny import TinyParams, register_map

WIDTHS = (1, 5, 31, 32, 33, 63, 64, 65, 97, 127, 130)
OPERATORS = (
    *(operator.add, operator.sub, operator.mul, operator.and_, operator.eq),
    *(operator.lt, operator.le, operator.gt, operator.ge),
    lambda a, b: a << b[:7],
    lambda a, b: a >> b[:8],
    lambda a, b: (a >> b[:6])[:9],
    lambda a, b: a.bit_select(b[:6], 7),
    lambda a, b: a.word_select(b[:3], 4),
    lambda a, b: -a,
)


class Echo(Core):
    """Answers each input word with `result`, a function of the last few."""

    def __init__(self, seed):
        super().__init__(register_map(TinyParams()), output_width=64)
        self.seed = seed

    def elaborate(self, platform):
        m = Module()
        history = Signal(160)
        with m.If(self.i.valid):
            m.d.sync += history.eq(Cat(self.i.payload.data, history))
        m.d.comb += [
            self.i.ready.eq(1),
            self.o.valid.eq(self.i.valid),
            self.o.payload.last.eq(self.i.payload.last),
            self.o.payload.data.eq(self.result(m, history)),
        ]
        return m


class Operators(Echo):
    """Every operator, signed and unsigned, at widths around those of machine words."""

    def result(self, m, history):
        rng = random.Random(self.seed)
        total = 0
        for operation in OPERATORS:
            for signed in (False, True) * 3:
                a, b = (history[rng.randrange(30) :][: rng.choice(WIDTHS)] for _ in range(2))
                value = operation(*((a.as_signed(), b.as_signed()) if signed else (a, b)))
                mixed = Signal(64, reset_less=True)
                for start in range(0, len(value), 64):
                    total ^= value[start : start + 64]
                m.d.comb += mixed.eq(total)
                total = mixed.rotate_left(1)
        return total


class FalseLoop(Echo):
    """A word that feeds itself, though no bit does, so that one evaluation cannot settle it."""

    def result(self, m, history):
        chain = Signal(16)
        m.d.comb += chain.eq(
            Mux(history[40], history[16:32], Cat(history[0], chain[:-1]) ^ history[1:17])
        )
        return chain
