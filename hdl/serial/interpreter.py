"""Runs a request's commands on a core's AXI ports."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.protocol import (
    IDENTITY,
    INDEX_BITS,
    OPCODE_BITS,
    PAGE_BITS,
    PATIENCE_CYCLES,
    Identity,
    Opcode,
    Outcome,
)
from fpgafit.hdl.bus.axi import AxiCore
from fpgafit.hdl.serial.link import JOB

COMMAND = data.StructLayout(
    {"index": INDEX_BITS, "page": PAGE_BITS, "final": INDEX_BITS, "opcode": OPCODE_BITS}
)


class Interpreter(wiring.Component):
    """Works the ports of `axi` as `job` commands. `resetting` is high during a HELLO.

    Bus accesses always finish. Waiting for a stream ends with the request's patience, or when the
    reply is full; a word still on offer then is withdrawn, and the host sends it again.
    """

    job: Any
    resetting: Signal
    is_open: Signal

    def __init__(self, axi: AxiCore, identity: Identity) -> None:
        self.axi = axi
        self.identity = IDENTITY.pack(*identity)
        self._word = Signal(32, reset_less=True, name="word")
        self._command: Any = Signal(COMMAND, reset_less=True, name="command")
        self._lane = Signal(range(IDENTITY.size), name="lane")  # Counts the bytes of anything.
        self._unfinished = Signal(reset_less=True, name="unfinished")
        self._refused = Signal(reset_less=True, name="refused")
        super().__init__({"job": In(JOB), "resetting": Out(1), "is_open": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._drive_ports(m)
        age = Signal(PATIENCE_CYCLES.bit_length(), reset_less=True)
        with m.If(~self.job.running):
            m.d.sync += Cat(age, self._unfinished, self._refused).eq(0)
        with m.Else():
            m.d.sync += age.eq(age + 1)
        must_stop = Signal(reset_less=True)
        m.d.sync += must_stop.eq(age[-1] | ~self.job.has_room)
        m.d.sync += [self.job.reply.valid.eq(0), self.resetting.eq(0)]

        with m.FSM():
            self._sequence(m, must_stop)
            self._use_bus(m)
            self._use_streams(m, must_stop)
        return m

    def _drive_ports(self, m: Module) -> None:
        """Each `valid` is raised by the state machine, and falls here once it has been seen."""
        axi, command = self.axi, self._command
        address = Cat(Const(0, 2), command.index, command.page)[: len(axi.s_axil_awaddr)]
        m.d.comb += [
            axi.s_axil_awaddr.eq(address),
            axi.s_axil_araddr.eq(address),
            axi.s_axil_wdata.eq(self._word),
            axi.s_axil_wstrb.eq(0b1111),
            axi.s_axil_bready.eq(1),
            axi.s_axis_tdata.eq(self._word),
        ]
        m.d.sync += [axi.s_axil_rready.eq(0), axi.m_axis_tready.eq(0)]
        for channel in ("s_axil_aw", "s_axil_w", "s_axil_ar", "s_axis_t"):
            with m.If(getattr(axi, f"{channel}ready")):
                m.d.sync += getattr(axi, f"{channel}valid").eq(0)
        with m.If(axi.s_axis_tvalid & axi.s_axis_tready):
            m.d.sync += self._unfinished.eq(0)

    def _sequence(self, m: Module, must_stop: Signal) -> None:
        """Fetch each command, repeat it for each index of its run, and end the reply."""
        command, opcode = self._command, self._command.opcode
        with m.State("idle"):
            with m.If(self.job.running):
                m.next = "fetch command"
        with m.State("fetch command"):
            with m.If(self._fetch_word(m)):
                m.next = "decode"
        with m.State("decode"):
            m.d.sync += command.eq(self._word[: COMMAND.size])
            m.next = "dispatch"
        with m.State("dispatch"):
            with m.If(must_stop):
                m.next = "stop"
            with m.Elif(opcode == Opcode.HELLO):
                m.next = "hello"
            with m.Elif(~self.is_open):
                m.next = "stop"
            with m.Elif(opcode.matches(Opcode.WRITE, Opcode.PUSH, Opcode.PUSH_LAST)):
                m.next = "fetch data"
            with m.Elif(opcode == Opcode.READ):
                m.d.sync += self.axi.s_axil_arvalid.eq(1)
                m.next = "read"
            with m.Elif(opcode == Opcode.COLLECT):
                m.next = "stream"
            with m.Else():
                m.next = "stop"
        with m.State("hello"):
            m.d.sync += [self.resetting.eq(1), self.is_open.eq(1)]
            with m.If(self._emit(m, Cat(Const(byte, 8) for byte in self.identity))):
                m.next = "fetch command"
        with m.State("fetch data"):
            with m.If(self._fetch_word(m)):
                m.next = "deliver"
        with m.State("deliver"):
            m.d.sync += self._unfinished.eq(1)
            with m.If(opcode == Opcode.WRITE):
                m.d.sync += [self.axi.s_axil_awvalid.eq(1), self.axi.s_axil_wvalid.eq(1)]
                m.next = "write"
            with m.Else():
                is_last = (opcode == Opcode.PUSH_LAST) & (command.index == command.final)
                m.d.sync += [self.axi.s_axis_tvalid.eq(1), self.axi.s_axis_tlast.eq(is_last)]
                m.next = "stream"
        with m.State("repeat"):
            m.d.sync += command.index.eq(command.index + 1)
            with m.If(command.index == command.final):
                m.next = "fetch command"
            with m.Else():
                m.next = "dispatch"
        with m.State("stop"):
            m.d.sync += self.axi.s_axis_tvalid.eq(0)
            m.next = "report"
        with m.State("report"):
            flags = {
                Outcome.UNFINISHED: self._unfinished,
                Outcome.REFUSED: self._refused,
                Outcome.NOT_OPEN: ~self.is_open,
            }
            outcome = Cat(*(flags[flag] for flag in Outcome), Const(0, 8 - len(flags)))
            with m.If(self._emit(m, Cat(outcome, self.job.words_taken))):
                m.next = "done"
        with m.State("done"):
            m.d.comb += self.job.done.eq(1)
            m.next = "idle"

    def _use_bus(self, m: Module) -> None:
        axi = self.axi
        with m.State("write"):
            with m.If(axi.s_axil_bvalid & axi.s_axil_bresp.any()):
                m.d.sync += self._refused.eq(1)
                m.next = "stop"
            with m.Elif(axi.s_axil_bvalid):
                m.d.sync += self._unfinished.eq(0)
                m.next = "repeat"
        with m.State("read"):
            with m.If(axi.s_axil_rvalid & axi.s_axil_rresp.any()):
                m.d.sync += [self._refused.eq(1), axi.s_axil_rready.eq(1)]
                m.next = "stop"
            with m.Elif(axi.s_axil_rvalid):
                m.next = "emit read"
        with m.State("emit read"):
            with m.If(self._emit(m, axi.s_axil_rdata)):
                m.d.sync += axi.s_axil_rready.eq(1)
                m.next = "repeat"

    def _use_streams(self, m: Module, must_stop: Signal) -> None:
        """Output is taken during a push too, or a core that is full would never make room."""
        axi, collecting = self.axi, self._command.opcode == Opcode.COLLECT
        with m.State("stream"):
            with m.If(~collecting & ~self._unfinished):
                m.next = "repeat"
            with m.Elif(must_stop):
                m.next = "stop"
            with m.Elif(axi.m_axis_tvalid):
                m.next = "emit output"
        with m.State("emit output"):
            with m.If(self._emit(m, Cat(axi.m_axis_tdata, axi.m_axis_tlast, Const(0, 7)))):
                m.d.sync += axi.m_axis_tready.eq(1)
                m.next = "take output"
        with m.State("take output"):
            with m.If(collecting & axi.m_axis_tlast):
                m.next = "repeat"
            with m.Else():
                m.next = "stream"

    def _fetch_word(self, m: Module) -> Value:
        """Shift the request's bytes into `word`. High as the fourth arrives."""
        request = self.job.request
        m.d.comb += request.ready.eq(1)
        with m.If(request.valid):
            m.d.sync += self._word.eq(Cat(self._word[8:], request.payload))
            complete = self._count_byte(m, 4)
        return request.valid & complete

    def _emit(self, m: Module, record: Value) -> Value:
        """Add a byte of `record` to the reply in each cycle. High with the final one."""
        size = len(record) // 8
        byte = record.word_select(self._lane[: (size - 1).bit_length()], 8)
        m.d.sync += [self.job.reply.valid.eq(1), self.job.reply.payload.eq(byte)]
        return self._count_byte(m, size)

    def _count_byte(self, m: Module, size: int) -> Value:
        is_final = self._lane & (size - 1) == size - 1
        m.d.sync += self._lane.eq(Mux(is_final, 0, self._lane + 1))
        return is_final
