"""Fixed point to mantissa and exponent."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from fpgafit.hdl.arith.ops import fits, register


class Normaliser(wiring.Component):
    """Shift a signed `word` left until it fills its width, and keep the top as `mantissa`.

    word = mantissa · 2**(len(word) - len(mantissa) - `shift`), rounded down. The shift is found by
    halving, `steps_per_cycle` halvings between registers; a zero word gives the largest shift that
    the port can hold, and `shift_bits` narrows that port. One word a cycle, `latency` cycles late.
    `early` leaves out the last register, for a user that has one of its own.
    """

    word: Signal
    mantissa: Signal
    shift: Signal

    def __init__(
        self,
        word_bits: int,
        mantissa_bits: int,
        steps_per_cycle: int = 2,
        shift_bits: int = 0,
        early: bool = False,
    ) -> None:
        steps = [1 << power for power in reversed(range(shift_bits or ceil_log2(word_bits)))]
        self._stages = [
            steps[start : start + steps_per_cycle]
            for start in range(0, len(steps), steps_per_cycle)
        ]
        self.latency = len(self._stages) - early
        super().__init__(
            {
                "word": In(signed(word_bits)),
                "mantissa": Out(signed(mantissa_bits)),
                "shift": Out(len(steps)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word: Value = self.word
        shift: Value = Cat()
        width = len(word)
        for number, stage in enumerate(self._stages):
            # Every choice in a stage is made from the stage's input, so none waits for a shifter.
            padded = word.shift_left(sum(stage))
            room = [
                fits(padded, len(padded) - places) for places in range(0, 2 * stage[0], stage[-1])
            ]
            for places in stage:
                half = len(room) // 2
                spare = room[half]
                room = [
                    Mux(spare, high, low)
                    for low, high in zip(room[:half], room[half:], strict=True)
                ]
                word = Mux(spare, word.shift_left(places)[:width], word[:width])
                shift = Cat(spare, shift)
            if number < self.latency:
                word, shift = register(m, word, "word"), register(m, shift, "shift")
        top = word.shift_left(len(self.mantissa)).shift_right(width)
        m.d.comb += [self.mantissa.eq(top), self.shift.eq(shift)]
        return m
