"""The step unit and its sequencer, against the golden model's arithmetic."""

import math
import random
from typing import Any

import cocotb
from cocotb.triggers import ReadOnly

from fpgafit.golden.solver import scalar
from fpgafit.golden.solver.formats import SUM
from fpgafit.golden.solver.registers import pack, unpack
from fpgafit.hdl.solver.isa import PORT_FRACTION, Index, Kind, Op, Sink, When, word_layout
from fpgafit.hdl.solver.sequencer import turn_layout
from fpgafit.hdl.solver.stages import Stages
from fpgafit.sim.benches.pipeline import begin, get, put, tick
from fpgafit.sim.drivers import parameters


def _number(least: int, most: int, signed: bool = True) -> float:
    size = random.choice([1.0, random.uniform(1, 2)]) * 2.0 ** random.randint(least, most)
    return float(unpack(pack(size * random.choice([1, -1] if signed else [1]))))


def _term() -> tuple[Kind, float, float, float]:
    """A kind of term, its operands, and the model's value for it."""
    kind = random.choice(list(Kind))
    a, b, positive = _number(-30, 14), _number(-30, 12), _number(-26, 21, signed=False)
    power = 2.0 ** random.randint(-40, 8)
    port = math.ldexp(random.randint(-(1 << 46), 1 << 46), -PORT_FRACTION)
    return (
        kind,
        *{
            Kind.PRODUCT: (a, b, a * b),
            Kind.NEGATED: (a, b, -a * b),
            Kind.ABSOLUTE: (a, b, abs(a) * b),
            Kind.PORT: (port, power, port * power),
            Kind.CEILING: (positive, b, scalar.ceiling(positive)),
            Kind.INVERSE_CEILING: (positive, b, 1 / scalar.ceiling(positive)),
            Kind.INVERSE_ROOT: (positive, b, scalar.inverse_root(positive)),
            Kind.LOG2: (positive, b, scalar.log2(positive)),
        }[kind],
    )


@cocotb.test()
async def step_unit(dut: Any) -> None:
    """Random sums of random terms give the model's register, or overflow where it does."""
    params, address_bits = parameters()
    stages, turn = Stages(params), turn_layout(params)
    layout = word_layout(address_bits)["body"].shape["term"].shape
    await begin(dut, ["issue", "term", "turn", "port_value", "load"])
    overflows = 0
    for _ in range(400):
        terms = [_term() for _ in range(random.randint(1, 4))]
        for address, value in enumerate(value for term in terms for value in term[1:3]):
            put(dut, load=1 | address << 1 | int(pack(value)) << 1 + address_bits)
            await tick(dut)
        put(dut, load=0)

        overflowed, port_stage = False, stages.raw_term - 1
        for cycle in range(len(terms) - 1 + stages.result):
            put(dut, issue=cycle < len(terms), port_value=0)
            if cycle < len(terms):
                operands = {name: {"address": 2 * cycle + n} for n, name in enumerate("ab")}
                fields = {"kind": terms[cycle][0], "result": {"index": Index.DISCARD}, **operands}
                ends: Any = {"begins": cycle == 0, "ends": cycle == len(terms) - 1}
                put(dut, term=layout.const({**fields, "sink": Sink.GAIN}), turn=turn.const(ends))
            if 0 <= cycle - port_stage < len(terms) and terms[cycle - port_stage][0] is Kind.PORT:
                put(dut, port_value=math.ldexp(terms[cycle - port_stage][1], PORT_FRACTION))
            await tick(dut)
            overflowed |= bool(dut.overflow.value)

        assert get(dut, "late_sink") == Sink.GAIN.value
        try:
            expected = scalar.total(*(term[3] for term in terms))
        except OverflowError:
            assert overflowed, terms
            overflows += 1
        else:
            assert not overflowed and unpack(get(dut, "result")) == expected, terms
            assert 0 <= get(dut, "total", signed=True) / SUM.one - expected <= abs(expected) / 2**23
    assert overflows


@cocotb.test()
async def sequencer(dut: Any) -> None:
    """With random flags and hold-ups, words issue in the program's order and never too soon."""
    params, program = parameters()
    words, turn = word_layout(program.address_bits), turn_layout(params)
    last = {"column": random.randrange(3), "unknown": random.randrange(3)}
    await begin(dut, ["triangular", "flags", "engines_busy", "reply_room", "overflow", "abort"])
    put(dut, last_column=last["column"], last_unknown=last["unknown"])

    async def issued(address: int, i: int, j: int, fresh: bool) -> tuple[Any, int]:
        expected = words.const(program.words[address])
        for age in range(1, 200):
            flags, busy = random.getrandbits(len(When)) | 1, random.random() < 0.3
            put(dut, flags=flags, engines_busy=busy, reply_room=random.random() < 0.7)
            await ReadOnly()
            seen = [get(dut, name) for name in ("word", "turn") if dut.issue.value]
            await tick(dut)
            if seen:
                word, where = seen
                assert word == expected.as_bits()
                assert (turn.from_bits(where).i, turn.from_bits(where).j) == (i, j)
                assert not (expected.join and busy) and (age >= expected.wait or not fresh)
                return expected, flags
        raise AssertionError("the sequencer stalled")

    address = link = 0
    for _ in range(1500):
        end = next(a for a in range(address, len(program.flows)) if program.flows[a].get("last"))
        flow = program.flows[end]
        rows = last["unknown" if flow.get("unknowns") else "column"] if flow.get("over_i") else 0
        for i in range(rows + 1):
            for j in range(last["column"] + 1 if flow.get("over_j") else 1):
                for place in range(address, end + 1):
                    word, flags = await issued(place, i, j, fresh=i == j == 0)
        address, jump = end + 1, word.body.jump
        if word.op == Op.CALL:
            link, address = address, jump.target
        elif word.op == Op.RETURN:
            address = link
        elif word.op == Op.JUMP and (flags >> jump.when.value & 1) != jump.unless:
            address = jump.target
