"""The solver's two stream ends, under idle gaps and back-pressure."""

import random
from typing import Any

import cocotb

from fpgafit.golden.solver.registers import CYCLES_SHIFT
from fpgafit.hdl.solver.row_lane import sample_layout
from fpgafit.sim.benches.pipeline import begin, get, put, tick
from fpgafit.sim.drivers import Sink, Source, parameters


@cocotb.test()
async def ingress(dut: Any) -> None:
    params = parameters()
    source, layout = Source(dut), sample_layout(params)
    await begin(dut, ["rows", "hold", "release"])
    for _ in range(40):
        rows = random.randint(1, params.max_rows)
        frame = [
            random.randint(-(2**31), 2**31 - 1) for _ in range(max(rows + random.randint(-2, 2), 1))
        ]
        put(dut, rows=rows)
        cocotb.start_soon(source.send_frame(frame))
        stored = {}
        while not dut.full.value:
            await tick(dut)
            sample = layout.from_bits(get(dut, "sample"))
            if sample.valid:
                stored[sample.group * params.row_lanes + sample.lane] = sample.word
        assert (dut.short.value, dut.long.value) == (len(frame) < rows, len(frame) > rows)
        assert not dut.i__ready.value
        if len(frame) == rows:
            assert stored == dict(enumerate(frame))
        put(dut, release=1)
        await tick(dut)
        put(dut, release=0)


@cocotb.test()
async def egress(dut: Any) -> None:
    sink, cycles = Sink(dut, stall=0.8), random.getrandbits(32)
    await begin(dut, ["promised", "write", "word", "last"])
    put(dut, cycles=cycles)
    frame = [*(random.getrandbits(64) for _ in range(60)), random.getrandbits(CYCLES_SHIFT)]
    received = cocotb.start_soon(sink.receive_frame())
    for place, word in enumerate(frame, 1):
        while not dut.room.value:
            await tick(dut)
        put(dut, promised=1, write=1, word=word, last=place == len(frame))
        await tick(dut)
        put(dut, promised=0, write=0)
    assert await received == [*frame[:-1], frame[-1] | cycles << CYCLES_SHIFT]
    await tick(dut, 3)
    assert not dut.pending.value
