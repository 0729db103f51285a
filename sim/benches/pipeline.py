"""For benches of blocks that take a value every cycle and never stall."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from cocotb.triggers import FallingEdge

from fpgafit.golden.formats import Ints
from fpgafit.sim.drivers import start


async def begin(dut: Any, inputs: Iterable[str]) -> None:
    """Start the clock with every input at zero, and stop where inputs may be changed."""
    put(dut, **dict.fromkeys(inputs, 0))
    await start(dut)
    await tick(dut)


async def tick(dut: Any, cycles: int = 1) -> None:
    for _ in range(cycles):
        await FallingEdge(dut.clk)


def put(dut: Any, **values: Any) -> None:
    """Drive ports with integers of either sign, or with Amaranth constants."""
    for name, value in values.items():
        bits = value.as_bits() if hasattr(value, "as_bits") else int(value)
        dut[name].value = bits % (1 << len(dut[name]))


def get(dut: Any, name: str, signed: bool = False) -> int:
    value, width = int(dut[name].value), len(dut[name])
    return value - (value >> (width - 1) << width) if signed else value


async def flow(
    dut: Any, inputs: Mapping[str, np.ndarray], outputs: Mapping[str, int]
) -> dict[str, Ints]:
    """Feed `inputs` a value a cycle; give each output's bits at its latency in `outputs`."""
    count = len(next(iter(inputs.values())))
    seen: dict[str, list[int]] = {name: [] for name in outputs}
    for cycle in range(count + max(outputs.values())):
        for name, latency in outputs.items():
            if latency <= cycle < latency + count:
                seen[name].append(get(dut, name))
        put(dut, **{name: values[min(cycle, count - 1)] for name, values in inputs.items()})
        await tick(dut)
    return {name: np.array(values, object) for name, values in seen.items()}


def assert_bits(dut: Any, name: str, seen: Mapping[str, Ints], expected: Any) -> None:
    np.testing.assert_array_equal(
        seen[name], np.asarray(expected).astype(object) % (1 << len(dut[name])), err_msg=name
    )


def any_size(rng: np.random.Generator, bits: int, count: int) -> Ints:
    """Signed words of up to `bits` bits, with every magnitude as likely, and the extremes."""
    least, most = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    words = rng.integers(least, most, count, endpoint=True) >> rng.integers(0, bits, count)
    words[:4] = least, most, 0, -1
    return words
