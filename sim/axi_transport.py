"""A transport into the exported Verilog, through cocotbext-axi's independent bus models."""

import logging
import random
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

from fpgafit.golden.registers import WORD_BYTES
from fpgafit.sim.bench_transport import BenchTransport
from fpgafit.sim.drivers import until_high


class AxiTransport(BenchTransport):
    """Works `s_axil_*`, `s_axis_*` and `m_axis_*`, stalling all seven channels at random."""

    def attach(self, stall: float) -> tuple[Any, Any, Any]:
        logging.getLogger(f"cocotb.{self.dut._name}").setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
        return _Lite(self.dut, stall), _Source(self.dut, stall), _Sink(self.dut, stall)


def _pauses(stall: float) -> Iterator[bool]:
    while True:
        yield random.random() < stall


@contextmanager
def _stalling(channels: Sequence[Any], stall: float) -> Iterator[None]:
    """A pause generator acts on every cycle, so it runs only while its channel is in use."""
    for channel in channels:
        channel.set_pause_generator(_pauses(stall))
    try:
        yield
    finally:
        for channel in channels:
            channel.clear_pause_generator()


class _Lite:
    def __init__(self, dut: Any, stall: float) -> None:
        self.master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
        self.stall, self.address_width = stall, len(dut.s_axil_awaddr)

    async def access(self, address: int, word: int | None = None) -> int | None:
        if address >> self.address_width:
            return None
        writer, reader = self.master.write_if, self.master.read_if
        if word is None:
            with _stalling([reader.ar_channel, reader.r_channel], self.stall):
                answer = await self.master.read(address, WORD_BYTES)
            word = int.from_bytes(answer.data, "little")
        else:
            with _stalling([writer.aw_channel, writer.w_channel, writer.b_channel], self.stall):
                answer = await self.master.write(address, word.to_bytes(WORD_BYTES, "little"))
        return word if answer.resp == AxiResp.OKAY else None


class _Source:
    def __init__(self, dut: Any, stall: float) -> None:
        bus = AxiStreamBus.from_prefix(dut, "s_axis")
        self.model = AxiStreamSource(bus, dut.clk, dut.rst, byte_lanes=1)
        self.stall, self.transfers = stall, 0

    async def send_frame(self, words: Iterable[int]) -> None:
        with _stalling([self.model], self.stall):
            await self.model.send([int(word) for word in words])
            await self.model.wait()
        self.transfers += 1


class _Sink:
    """Also watches the output, and fails if a word on offer changes or is withdrawn."""

    def __init__(self, dut: Any, stall: float) -> None:
        self.dut, self.stall, self.transfers = dut, stall, 0
        bus = AxiStreamBus.from_prefix(dut, "m_axis")
        self.model = AxiStreamSink(bus, dut.clk, dut.rst, byte_lanes=1)
        self.model.pause = True
        cocotb.start_soon(self._watch())

    async def receive_frame(self) -> list[int]:
        if self.model.empty():
            await until_high(self.dut.clk, self.dut.m_axis_tvalid)
        with _stalling([self.model], self.stall):
            frame = await self.model.recv()
        self.model.pause = True
        self.transfers += 1
        return list(frame.tdata)

    async def _watch(self) -> None:
        dut = self.dut
        await FallingEdge(dut.rst)
        while True:
            await until_high(dut.clk, dut.m_axis_tvalid)
            offered = dut.m_axis_tdata.value, dut.m_axis_tlast.value
            while not dut.m_axis_tready.value and not dut.rst.value:
                await RisingEdge(dut.clk)
                now = dut.m_axis_tdata.value, dut.m_axis_tlast.value
                if not dut.m_axis_tvalid.value or now != offered:
                    raise AssertionError("m_axis changed a word before it was taken")
