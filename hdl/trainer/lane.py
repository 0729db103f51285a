"""One lane: a memory, a multiplier and an accumulator that work on one sample at a time."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, enum, memory, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.trainer.formats import ACTIVATION, SIGMOID, WEIGHT, WORD_BITS
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.hdl.arith.multiplier import multiply
from fpgafit.hdl.arith.ops import narrow, register, saturate

WORD = signed(WORD_BITS)


class Store(enum.Enum, shape=2):
    """What a slot writes to the lane's memory."""

    NOTHING = 0
    RESULT = 1  # The lane's own rounded sum.
    SIGMOID = 2  # That sum's sigmoid, back from the shared unit.
    LOAD = 3  # The slot's `value`, in the lane named by `index` only.


ADDRESS_STAGE, OPERAND_STAGE, SUM_STAGE, RESULT_STAGE = 1, 3, 5, 7
"""How many cycles after its `store` field a lane uses each other field of a slot."""

MASK_BITS = 8
"""A mask's `value` holds the first active lane, and above it the lane after the last."""


def slot_layout(params: TrainerParams) -> data.StructLayout:
    """One cycle's orders. The sender delays each field by its stage, so lanes need not."""
    return data.StructLayout(
        {
            "store": Store,
            "address": range(params.lane_words),
            # The operands. The first is an OR of what the next four fields ask for.
            "read": 1,  # The word at `address`.
            "flip": 1,  # With `read`: one minus that word.
            "one": 1,
            "match": 1,  # One, if that word is the label `index`.
            "index": range(max(params.lanes, params.max_outputs)),
            "value": WORD,  # The second operand,
            "use_held": 1,  # unless the held word takes its place.
            "hold": 1,  # Hold the word at `address`.
            "mask": 1,  # Choose the active lanes; the others multiply zero from now on.
            "emit": 1,  # The sum of this slot's products over the lanes is wanted.
            # The accumulator.
            "first": 1,
            "coarse": 1,  # Drop an activation's fraction bits from the sum, not a weight's.
            "drain": 1,  # Offer the result to the sigmoid.
        }
    )


def chain_shape(lanes: int) -> Any:
    """Holds a sum of one product from each of so many lanes."""
    return signed(2 * WORD_BITS - 1 + lanes.bit_length())


class Lane(wiring.Component):
    """Lane `number` obeys each slot a cycle after the lane before it, and passes it on.

        memory ─▶ word ─┬─▶ flip, match ─▶ × ─┬─▶ accumulator ─▶ result ─▶ memory, `drained`
                        └─▶ held, value ───┘  └─▶ + `chain_in` ─▶ `chain_out`

    The memory has one port, so a slot either reads or stores.
    """

    slot_in: Any
    slot_out: Any
    chain_in: Signal
    chain_out: Signal
    drained: Signal
    sigmoid: Signal

    def __init__(self, params: TrainerParams, number: int) -> None:
        self.params, self.number = params, number
        super().__init__(
            {
                "slot_in": In(slot_layout(params)),
                "slot_out": Out(slot_layout(params)),
                "chain_in": In(chain_shape(number)),
                "chain_out": Out(chain_shape(number + 1)),
                "drained": Out(WORD),
                "sigmoid": In(SIGMOID.value_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        slot = register(m, self.slot_in, "slot")
        result = Signal(WORD, reset_less=True)
        product = multiply(m, *self._operands(m, slot, self._memory(m, slot, result)))

        terms = 1 + max(self.params.max_inputs, self.params.max_hidden, self.params.max_outputs)
        total = Signal(chain_shape(terms), reset_less=True)
        # No first product has these bits set where it matters, so the OR rounds the sum.
        half = Mux(slot.coarse, ACTIVATION.one // 2, WEIGHT.one // 2)
        rounded = Mux(
            slot.coarse, total.shift_right(ACTIVATION.fraction), total.shift_right(WEIGHT.fraction)
        )
        m.d.sync += [
            total.eq(narrow(Mux(slot.first, product | half, total + product), len(total))),
            result.eq(saturate(rounded, WORD_BITS)),
        ]
        chain = narrow(self.chain_in + product, len(self.chain_out))
        m.d.comb += [
            self.slot_out.eq(slot),
            self.chain_out.eq(register(m, chain, "chain")),
            self.drained.eq(Mux(slot.drain, result, 0)),
        ]
        return m

    def _memory(self, m: Module, slot: Any, result: Value) -> Value:
        attrs = {"ram_style": "huge"} if self.params.spram else {}
        ram: Any = memory.Memory(shape=WORD, depth=self.params.lane_words, init=(), attrs=attrs)
        m.submodules.ram = ram
        writer, reader = ram.write_port(), ram.read_port()

        loading = slot.store == Store.LOAD
        own = Mux(slot.store == Store.SIGMOID, self.sigmoid, result)
        stores = Mux(loading, slot.index == self.number, slot.store != Store.NOTHING)
        m.d.comb += [
            writer.addr.eq(slot.address),
            writer.data.eq(register(m, Mux(loading, slot.value, own), "stored")),
            writer.en.eq(register(m, stores, "storing")),
            reader.addr.eq(slot.address),
            reader.en.eq(~writer.en),
        ]
        return register(m, reader.data, "word")

    def _operands(self, m: Module, slot: Any, word: Value) -> tuple[Value, Value]:
        active = Signal(reset_less=True)
        with m.If(slot.mask):
            first, end = slot.value[:MASK_BITS], slot.value[MASK_BITS:]
            m.d.sync += active.eq(self._reaches(first) & ~self._reaches(end))
        held = Signal(WORD, reset_less=True)
        with m.If(slot.hold & active):
            m.d.sync += held.eq(word)

        is_label = word[: len(slot.index)] == slot.index
        one = active & (slot.one | slot.match & is_label)
        # Flipping inverts a sigmoid's fraction, except that it turns exactly one into zero.
        flip, is_one = active & slot.flip, word[ACTIVATION.fraction]
        inverted = Cat((flip & ~is_one).replicate(ACTIVATION.fraction), one | flip & is_one)
        operand = Mux(active & slot.read, word, 0) ^ inverted
        return narrow(operand, WORD_BITS), Mux(slot.use_held, held, slot.value)

    def _reaches(self, lane: Value) -> Value:
        """Whether this lane's number is at least `lane`."""
        return lane[: self.params.lanes.bit_length()] <= self.number
