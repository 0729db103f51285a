"""Drives a whole chip by three pins: its oscillator and its serial lines."""

import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import Timer
from cocotbext.uart import UartSink, UartSource

from fpgafit.golden.protocol import FLAG
from fpgafit.sim.drivers import parameters

POWER_UP_US = 30
SILENCE_US = 4000
"""Longer than a request's patience at the slowest clock."""


class Pins(NamedTuple):
    """Port names, and the oscillator's frequency."""

    oscillator: str
    hertz: float
    rx: str
    tx: str


class Session(NamedTuple):
    """`job` is called with the port; what it returns is pickled to `result`."""

    pins: Pins
    baud: float
    job: Callable[[Any], Any]
    result: Path


class PinPort:
    """A serial port that keeps simulated time. Its methods are for a thread run by `bridge`."""

    name = "the simulated pins"

    def __init__(self, rx: Any, tx: Any, baud: float) -> None:
        self._source, self._sink = UartSource(rx, baud), UartSink(tx, baud)
        for uart in (self._source, self._sink):
            uart.log.setLevel(logging.WARNING)

    @resume
    async def send(self, data: bytes) -> None:
        await self._source.write(data)
        await self._source.wait()

    @resume
    async def receive(self) -> bytes:
        """A whole packet, so that the host's deadlines, which keep real time, cannot split one."""
        data = b""
        while not (data.endswith(bytes([FLAG])) and len(data) > 1):
            await self._sink.wait(SILENCE_US, "us")
            if self._sink.empty():
                break
            data += self._sink.read_nowait()
        return data

    def close(self) -> None:
        """The chip runs on, and the port can be used again."""


@cocotb.test()
async def run_job(dut: Any) -> None:
    pins, baud, job, result = parameters()
    dut[pins.rx].value = 1
    Clock(dut[pins.oscillator], 2 * round(0.5e12 / pins.hertz), "ps", impl="gpi").start()
    await Timer(POWER_UP_US, "us")
    port = PinPort(dut[pins.rx], dut[pins.tx], baud)
    result.write_bytes(pickle.dumps(await bridge(lambda: job(port))()))
