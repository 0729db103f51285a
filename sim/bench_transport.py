"""A transport into a running cocotb simulation, so that a bench can use the host's own drivers.

    transport = BenchTransport(dut)
    await start(dut)
    fit = await bridge(fpgafit.solve)(A, b, board="icebreaker", device=transport)

Its methods block, so they are called from a function run by `cocotb.task.bridge`.
"""

from collections.abc import Sequence
from typing import Any

import cocotb
import numpy as np
from cocotb.task import resume
from cocotb.triggers import First, RisingEdge, Timer

from fpgafit.golden.device import BusError, IdleError, Reply
from fpgafit.golden.registers import BUSY, STATUS, WORD_BYTES, Words, as_words
from fpgafit.sim.drivers import PERIOD_NS, Bus, Sink, Source

POLL_CYCLES = 250
POLLS_IN_A_WAIT = 20


class BenchTransport:
    """Works a core's `bus`, `i` and `o`, stalling both streams in a share `stall` of the cycles."""

    def __init__(self, dut: Any, stall: float = 0.3) -> None:
        self.dut = dut
        self.bus, self.source, self.sink = self.attach(stall)

    def attach(self, stall: float) -> tuple[Any, Any, Any]:
        """The drivers of the three ports."""
        return Bus(self.dut), Source(self.dut, stall=stall), Sink(self.dut, stall=stall)

    @resume
    async def write(self, address: int, words: Words) -> None:
        for n, word in enumerate(as_words(words).tolist()):
            await self._access(address + n * WORD_BYTES, word)

    @resume
    async def read(self, address: int, count: int) -> Words:
        return as_words([await self._access(address + n * WORD_BYTES) for n in range(count)])

    @resume
    async def exchange(self, frames: Sequence[Words], replies: int) -> list[Reply]:
        async def send() -> None:
            for frame in frames:
                await self.source.send_frame(frame)

        async def collect() -> list[Reply]:
            answers = [np.array(await self.sink.receive_frame(), np.uint64) for _ in range(replies)]
            await sender
            return answers

        sender = cocotb.start_soon(send())
        collector = cocotb.start_soon(collect())
        idle_at = None
        while not collector.done():
            await First(collector.complete, Timer(POLL_CYCLES * PERIOD_NS, "ns"))
            await RisingEdge(self.dut.clk)
            transfers = self.source.transfers + self.sink.transfers
            if transfers == idle_at and not collector.done():
                sender.cancel()
                collector.cancel()
                raise IdleError
            idle_at = None if await self._access(STATUS) & BUSY else transfers
        return collector.result()

    @resume
    async def wait(self, seconds: float) -> bool:
        """Waits for a number of cycles instead, so that a seed replays exactly."""
        for _ in range(POLLS_IN_A_WAIT):
            if not await self._access(STATUS) & BUSY:
                return True
            await Timer(POLL_CYCLES * PERIOD_NS, "ns")
            await RisingEdge(self.dut.clk)
        return False

    def close(self) -> None:
        """The simulation goes on, and the transport can be used again."""

    async def _access(self, address: int, word: int | None = None) -> int:
        answer = await self.bus.access(address, word)
        if answer is None:
            raise BusError("read" if word is None else "write", address)
        return int(answer)
