"""The exchange unit's basis, and the sequence of operations that brings a row into it."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.solver.formats import BASIS, FAR_BITS, FUTILE_BITS, VIOLATION
from fpgafit.golden.solver.params import SolverParams
from fpgafit.hdl.arith.ops import add_memory, delay, delay_flag, fits, register
from fpgafit.hdl.solver.basis import FACTOR, POINT_SLOT, START_POINT, Basis
from fpgafit.hdl.solver.ratio_test import FACTOR_BITS, RatioTest, to_factor


class Pivoter(wiring.Component):
    """Drives `basis`. While it is `idle`, `basis.share` follows `read_slot`, and a command may be
    pulsed.

    `reset` writes the first basis. `enter` pivots on `basis.entering`, which must stand
    `ENTER_CYCLES` later:

        project ──▶ ratio test ──▶ move the point ──▶ scale the leaving slot ──▶ eliminate
                        └─ `futile`      └─ `moved`

    `moved` pulses as the point's operation is issued, so that pricing can start while the inverse
    is still being updated. `failed` is set, until `reset`, by anything that leaves its format.
    """

    ENTER_CYCLES = 3

    reset: Signal
    enter: Signal
    read_slot: Signal
    idle: Signal
    futile: Signal
    moved: Signal
    far: Signal
    leaving: Signal
    failed: Signal

    def __init__(self, params: SolverParams, basis: Basis) -> None:
        self.params, self.basis = params, basis
        slot = range(params.exchange_columns + 2)
        super().__init__(
            {
                "reset": In(1),
                "enter": In(1),
                "read_slot": In(slot),
                "idle": Out(1),
                "futile": Out(1),
                "moved": Out(1),
                "far": Out(1),  # The last row to enter was far above the level.
                "leaving": Out(slot),
                "failed": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.basis = basis = self.basis
        m.submodules.test = test = RatioTest(self.params)
        operation = Signal.like(basis.operation, reset_less=True)
        m.d.comb += [basis.operation.eq(operation), self.leaving.eq(test.leaving)]
        slot, timer = (
            Signal.like(operation.slot),
            Signal(range(basis.weight_stage + test.LATENCY + 1)),
        )
        at_last = slot == register(m, basis.columns + 1)
        factor, futile, too_large = self._weigh(m, test, operation, slot)
        unusable = (
            too_large
            | ~test.found
            | (Cat(test.advance[FACTOR_BITS - 1 :], test.reciprocal[-1]).any())
        )
        scale = register(m, to_factor(~Cat(test.reciprocal, 0).as_signed()), "scale")

        def issue(flag: Any, which: Any) -> None:
            m.d.sync += [flag.eq(1), operation.slot.eq(which)]

        def each_slot(then: str, wait: int) -> None:
            m.d.sync += slot.eq(slot + 1)
            with m.If(at_last):
                m.d.sync += [slot.eq(POINT_SLOT), timer.eq(wait)]
                m.next = then

        flags = operation.starts, operation.reads, operation.advances, operation.scales
        m.d.sync += [Cat(*flags, operation.eliminates).eq(0), timer.eq(timer - (timer != 0))]
        with m.FSM():
            with m.State("idle"):
                m.d.comb += [self.idle.eq(1), test.clear.eq(1)]
                m.d.sync += operation.slot.eq(self.read_slot)
                with m.If(self.reset):
                    m.d.sync += self.failed.eq(0)
                    m.next = "start"
                with m.If(self.enter):
                    m.next = "project"
            with m.State("start"):
                issue(operation.starts, slot)
                m.d.sync += operation.factor.point.eq(START_POINT)
                each_slot("drain", basis.LATENCY + 2)
            with m.State("project"):
                issue(operation.reads, slot)
                each_slot("advance", basis.weight_stage + test.LATENCY)
            with m.State("advance"):
                m.d.sync += [operation.factor.eq(to_factor(Cat(test.advance, 0).as_signed()))]
                with m.If(timer == 0):
                    m.d.comb += [self.futile.eq(futile), self.moved.eq(~futile)]
                    with m.If(futile):
                        m.next = "idle"
                    with m.Else():
                        issue(operation.advances, test.leaving)
                        m.d.sync += self.failed.eq(unusable)
                        m.next = "scale"
            with m.State("scale"):
                issue(operation.scales, test.leaving)
                m.d.sync += [operation.factor.eq(scale), timer.eq(basis.LATENCY - 5)]
                m.next = "scaling"
            with m.State("scaling"), m.If(timer == 0):
                m.next = "eliminate"
            with m.State("eliminate"):
                issue(operation.eliminates, slot)
                m.d.sync += operation.factor.eq(factor)
                with m.If((slot == POINT_SLOT) | (slot == test.leaving)):
                    m.d.sync += operation.eliminates.eq(0)
                each_slot("drain", basis.LATENCY + 2)
            with m.State("drain"), m.If(timer == 0):
                m.next = "idle"
        with m.If(basis.overflow):
            m.d.sync += self.failed.eq(1)
        return m

    def _weigh(self, m: Module, test: RatioTest, operation: Any, slot: Signal) -> tuple[Any, ...]:
        """Collect the weights. Gives `slot`'s as a factor, `futile`, and whether any is too big."""
        basis = self.basis
        weight = basis.weight
        valid = delay_flag(m, operation.reads, basis.weight_stage)
        arriving = delay(m, operation.slot, basis.weight_stage)
        is_point = delay(m, operation.slot == POINT_SLOT, basis.weight_stage)
        m.d.comb += [
            test.valid.eq(valid & ~is_point),
            test.slot.eq(arriving),
            test.weight.eq(weight),
            test.share.eq(delay(m, basis.share, basis.weight_stage - basis.SHARE_STAGE)),
        ]

        futile, too_large, violation = (
            Signal(),
            Signal(),
            Signal.like(test.violation, reset_less=True),
        )
        excess = weight.shift_right(BASIS.fraction - VIOLATION.fraction)
        m.d.comb += test.violation.eq(violation)
        m.d.sync += self.far.eq(violation[FAR_BITS:].any())
        with m.If(valid & is_point):
            m.d.sync += [
                violation.eq(excess[: len(violation)]),
                futile.eq(excess[-1] | ~excess[FUTILE_BITS:].any()),
                too_large.eq(0),
            ]
        with m.Elif(valid & ~fits(weight, FACTOR_BITS)):
            m.d.sync += too_large.eq(1)

        factors = add_memory(m, "factors", shape=FACTOR, depth=self.params.exchange_columns + 2)
        writer, reader = factors.write_port(), factors.read_port(domain="comb")
        m.d.comb += [
            writer.en.eq(delay_flag(m, valid, 1)),
            writer.addr.eq(register(m, arriving)),
            writer.data.eq(register(m, to_factor(weight))),
            reader.addr.eq(slot),
        ]
        return reader.data, futile, too_large
