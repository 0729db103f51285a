"""Adds up squares, and gives the total as an error word and as a logarithm."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.arith.lookup import Lookup
from fpgafit.hdl.arith.normalise import Normaliser
from fpgafit.hdl.arith.ops import narrow, register
from fpgafit.hdl.trainer.lane import chain_shape


class Meter(wiring.Component):
    """Adds `term` to its total in every cycle; `clear` empties it and `load` sets it to `number`.

    `error` (the total as ½ Σ e², an IEEE single) and `log` (its base-2 logarithm) follow the total
    by `latency` cycles. Both are zero for a total of zero.
    """

    term: Signal
    clear: Signal
    load: Signal
    number: Signal
    error: Signal
    log: Signal

    def __init__(self, params: TrainerParams) -> None:
        self._bits = params.total_bits
        self._normaliser = Normaliser(
            1 + self._bits, 1 + f.ERROR_MANTISSA_BITS, steps_per_cycle=1 if params.fast_clock else 3
        )
        self.latency = 1 + self._normaliser.latency + Lookup.LATENCY
        super().__init__(
            {
                "term": In(chain_shape(params.lanes).width - 1),
                "clear": In(1),
                "load": In(1),
                "number": In(f.WORD_BITS),
                "error": Out(31),
                "log": Out(f.LOG.fraction + self._bits.bit_length()),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        total = Signal(self._bits, reset_less=True)
        with m.If(self.clear | self.load):
            m.d.sync += total.eq(Mux(self.load, self.number, 0))
        with m.Else():
            m.d.sync += total.eq(narrow(total + self.term, self._bits))

        m.submodules.normaliser = normaliser = self._normaliser
        m.submodules.log2 = log2 = Lookup(f.LOG2)
        fraction, nonzero = normaliser.mantissa[:-2], normaliser.mantissa[-2]
        exponent = self._bits - 1 - normaliser.shift
        whole = register(m, Mux(nonzero, exponent, 0)[: self._bits.bit_length()], "whole")
        biased = register(m, Mux(nonzero, whole + (f.ERROR_BIAS - f.ENERGY_FRACTION), 0), "biased")
        padding = Const(0, f.ERROR_FRACTION_BITS - len(fraction))
        m.d.comb += [
            normaliser.word.eq(total),
            log2.argument.eq(fraction[-f.LOG2.argument_bits :]),
            self.error.eq(Cat(padding, fraction, biased)),
            self.log.eq(Cat(narrow(log2.value, f.LOG.fraction), whole)),
        ]
        return m
