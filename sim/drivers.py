"""What a cocotb bench needs: clock and reset, its parameters, streams and the register bus.

Randomness comes from `random`, which cocotb seeds for each test. A driver that is waiting for the
design sleeps on an edge, so that long jobs run at the simulator's own speed.
"""

import pickle
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

PERIOD_NS = 10
PARAMETERS_FILE = "parameters.pickle"


def parameters() -> Any:
    """What the test gave to `run_bench`."""
    return pickle.loads(Path(PARAMETERS_FILE).read_bytes())


def generator() -> np.random.Generator:
    """NumPy random numbers that follow the run's seed."""
    return np.random.default_rng(random.getrandbits(64))


async def start(dut: Any) -> None:
    """Start `clk` and pulse `rst`. Make the drivers first, so that no input floats."""
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
    await reset(dut)


async def reset(dut: Any, cycles: int = 16) -> None:
    """Hold `rst` for some cycles."""
    dut.rst.value = 1
    await ClockCycles(dut.clk, cycles)
    dut.rst.value = 0
    await RisingEdge(dut.clk)


async def until_high(clock: Any, signal: Any) -> None:
    """Return at the next clock edge that samples `signal` high."""
    await RisingEdge(clock)
    while not signal.value:
        await RisingEdge(signal)
        await RisingEdge(clock)


class _Stream:
    def __init__(self, dut: Any, name: str, stall: float) -> None:
        self.clock, self.stall, self.transfers = dut.clk, stall, 0
        self.payload, self.valid, self.ready = (
            dut[f"{name}__{member}"] for member in ("payload", "valid", "ready")
        )
        self.last = 1 << len(self.payload) - 1


class Source(_Stream):
    """Drives the input stream `name`, leaving a share `stall` of the cycles idle."""

    def __init__(self, dut: Any, name: str = "i", stall: float = 0.3) -> None:
        super().__init__(dut, name, stall)
        self.valid.value = self.payload.value = 0

    async def send(self, payloads: Iterable[int]) -> None:
        """Send whole payloads. Noise fills the gaps, which the design must ignore."""
        for payload in payloads:
            while random.random() < self.stall:
                self.valid.value = 0
                self.payload.value = random.getrandbits(len(self.payload))
                await RisingEdge(self.clock)
            self.valid.value = 1
            self.payload.value = int(payload) % (1 << len(self.payload))
            await until_high(self.clock, self.ready)
            self.transfers += 1
        self.valid.value = 0

    async def send_frame(self, words: Iterable[int]) -> None:
        """Send data words, marking the final one `last`."""
        payloads = [int(word) % self.last for word in words]
        payloads[-1] |= self.last
        await self.send(payloads)


class Sink(_Stream):
    """Takes the output stream `name`, holding back in a share `stall` of the cycles.

    It fails if a word that is on offer changes or is withdrawn.
    """

    def __init__(self, dut: Any, name: str = "o", stall: float = 0.3) -> None:
        super().__init__(dut, name, stall)
        self.ready.value = 0

    async def receive(self) -> int:
        """One whole payload, as an unsigned integer."""
        self.ready.value = ready = random.random() >= self.stall
        await until_high(self.clock, self.valid)
        offered = int(self.payload.value)
        while not ready:
            self.ready.value = ready = random.random() >= self.stall
            await RisingEdge(self.clock)
            if not self.valid.value or int(self.payload.value) != offered:
                raise AssertionError("the stream changed a word before it was taken")
        self.ready.value = 0
        self.transfers += 1
        return offered

    async def receive_frame(self) -> list[int]:
        """Data words up to the one marked `last`."""
        payloads = [await self.receive()]
        while not payloads[-1] & self.last:
            payloads.append(await self.receive())
        return [payload % self.last for payload in payloads]


class Bus:
    """Drives a core's register bus."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        for port in (dut.bus__valid, dut.bus__write, dut.bus__address, dut.bus__w_data):
            port.value = 0

    async def access(self, address: int, word: int | None = None) -> int | None:
        """Write `word`, or read if there is none. Returns the word, or None if it was refused."""
        dut = self.dut
        if address >> len(dut.bus__address):
            return None
        dut.bus__valid.value = 1
        dut.bus__write.value = word is not None
        dut.bus__address.value = address
        dut.bus__w_data.value = word or 0
        await until_high(dut.clk, dut.bus__done)
        dut.bus__valid.value = 0
        if dut.bus__error.value:
            return None
        return int(dut.bus__r_data.value) if word is None else word
