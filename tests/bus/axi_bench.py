"""The cocotb bench of the AXI wrapper, round the tiny core."""

import cocotb
from cocotb.task import bridge
from cocotbext.axi import AxiResp

from fpgafit.sim.axi_transport import AxiTransport
from fpgafit.sim.drivers import start
from tests.bus.scenarios import MAP, SCENARIOS

OFFSET = MAP.registers["offset"].address


@cocotb.test
@cocotb.parametrize(scenario=SCENARIOS)
async def scenarios(dut, scenario):
    transport = AxiTransport(dut)
    await start(dut)
    await bridge(scenario)(transport)


@cocotb.test
async def a_partial_write_is_refused_and_a_partial_read_is_not(dut):
    master = AxiTransport(dut).bus.master
    await start(dut)
    await master.write_dword(OFFSET, 0x44332211)
    for skip, data in ((0, b"a"), (1, b"abc"), (2, b"ab")):
        assert (await master.write(OFFSET + skip, data)).resp == AxiResp.SLVERR
    assert await master.read_dword(OFFSET) == 0x44332211
    assert await master.read_byte(OFFSET + 2) == 0x33


@cocotb.test
async def reads_and_writes_overlap(dut):
    master = AxiTransport(dut).bus.master
    await start(dut)
    table, words = MAP.windows["table"].address, list(range(100, 112))
    writing = cocotb.start_soon(master.write_dwords(table, words))
    identity = MAP.registers["identity"].reset, MAP.checksum
    while not writing.done():
        assert tuple(await master.read_dwords(0, 2)) == identity
    assert await master.read_dwords(table, 12) == words
