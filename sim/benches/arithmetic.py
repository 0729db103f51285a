"""The arithmetic blocks that both cores share."""

from typing import Any

import cocotb

from fpgafit.golden import arithmetic
from fpgafit.hdl.arith.logarithm import Logarithm
from fpgafit.hdl.arith.multiplier import Multiplier
from fpgafit.sim.benches.pipeline import any_size, assert_bits, begin, flow
from fpgafit.sim.drivers import generator, parameters

COUNT = 500


@cocotb.test()
async def multiplier(dut: Any) -> None:
    rng = generator()
    a, b = (any_size(rng, len(port), COUNT) for port in (dut.a, dut.b))
    await begin(dut, ["a", "b"])
    assert_bits(dut, "p", await flow(dut, {"a": a, "b": b}, {"p": Multiplier.LATENCY}), a * b)


@cocotb.test()
async def lookup(dut: Any) -> None:
    table, latency = parameters()
    arguments = any_size(generator(), table.argument_bits + 1, COUNT) % (1 << table.argument_bits)
    await begin(dut, ["argument"])
    seen = await flow(dut, {"argument": arguments}, {"value": latency})
    assert_bits(dut, "value", seen, arithmetic.lookup(table, arguments))


@cocotb.test()
async def normaliser(dut: Any) -> None:
    words = any_size(generator(), len(dut.word), COUNT)
    await begin(dut, ["word"])
    seen = await flow(dut, {"word": words}, dict.fromkeys(("mantissa", "shift"), parameters()))
    mantissas, exponents = arithmetic.normalise(words, len(dut.mantissa))
    shifts = len(dut.word) - len(dut.mantissa) - exponents
    shifts[words == 0] = (1 << len(dut.shift)) - 1
    assert_bits(dut, "mantissa", seen, mantissas)
    assert_bits(dut, "shift", seen, shifts)


@cocotb.test()
async def logarithm(dut: Any) -> None:
    bulge, top = parameters(), (1 << len(dut.shift)) - 1
    words = generator().integers(1, 2 << top, COUNT)
    mantissas, exponents = arithmetic.normalise(words, bulge.fraction + 2)
    inputs = {
        "fraction": mantissas % (1 << bulge.fraction),
        "shift": top - bulge.fraction - exponents,
    }
    await begin(dut, list(inputs))
    seen = await flow(dut, inputs, {"value": Logarithm.LATENCY})
    assert_bits(dut, "value", seen, arithmetic.logarithm(bulge, words))
