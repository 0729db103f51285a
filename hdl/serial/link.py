"""The link: checks each request, has it run exactly once, and keeps the reply."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from fpgafit.golden.protocol import (
    CRC_BYTES,
    PACKET_BYTES,
    REPLY_MARGIN,
    SEQUENCE_BITS,
)
from fpgafit.hdl.arith.ops import register
from fpgafit.hdl.serial.checksum import Checksum
from fpgafit.hdl.serial.framing import SYMBOL

POINTER_BITS = (PACKET_BYTES - 1).bit_length()

JOB = wiring.Signature(
    {
        "running": Out(1),
        "request": Out(stream.Signature(8)),
        "words_taken": Out(POINTER_BITS - 2),
        "reply": In(stream.Signature(8, always_ready=True)),
        "has_room": Out(1),
        "done": In(1),
    }
)
"""One request being run, seen from the link. `done` comes with the reply's last byte, or after."""


class Link(wiring.Component):
    """Turns the symbols of `i` into a `job`, and the job's reply into the symbols of `o`.

    It does one thing at a time and ignores `i` meanwhile, so one memory port and one CRC serve
    both directions:

        i ─► byte ─► request buffer ─► byte ─► job
              └─► CRC ◄─► byte ◄─ reply buffer ◄─┘
                           └─► o

    Symbols on `i` must be ten cycles apart. The job can take a byte in every fourth or fifth cycle.
    """

    i: Any
    o: Any
    job: Any

    def __init__(self, spram: bool = False) -> None:
        self.spram = spram
        self._byte = Signal(8, reset_less=True, name="byte")
        self._cursor = Signal(POINTER_BITS + 1, name="cursor")  # The top bit marks an overflow.
        self._reply_length = Signal(POINTER_BITS, reset_less=True, name="reply_length")
        self._sequence = Signal(SEQUENCE_BITS, name="sequence")
        self._crc_sent = Signal(CRC_BYTES, reset_less=True, name="crc_sent")  # A one for each byte.
        # What the state machine asks of the datapath, which acts a cycle later.
        self._rewind = Signal(init=1, name="rewind")
        self._advance = Signal(name="advance")
        self._store = Signal(name="store")
        super().__init__(
            {
                "i": In(stream.Signature(SYMBOL, always_ready=True)),
                "o": Out(stream.Signature(SYMBOL)),
                "job": Out(JOB),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = Checksum()
        with m.If(self._rewind):
            m.d.sync += self._crc_sent.eq(0)
        m.d.sync += Cat(self._rewind, self._advance, self._store).eq(0)
        replying = Signal()
        stored, fresh = self._add_buffers(m, replying)
        m.d.comb += [
            crc.clear.eq(self._rewind),
            crc.byte.eq(self._byte),
            crc.unloading.eq(self._crc_sent[0]),
            self.job.request.payload.eq(self._byte),
            self.job.request.valid.eq(fresh),
            self.o.payload.byte.eq(self._byte),
        ]
        with m.FSM():
            self._receive(m, crc)
            self._run(m, stored, fresh)
            self._reply(m, crc, stored, replying)
        return m

    def _add_buffers(self, m: Module, replying: Signal) -> tuple[Value, Value]:
        """Returns the stored byte at the cursor, and whether `byte` has had time to copy it."""
        job, cursor, length = self.job, self._cursor, self._reply_length
        attrs = {"ram_style": "huge"} if self.spram else {}
        memory: Any = Memory(shape=8, depth=2 * PACKET_BYTES, init=[], attrs=attrs)
        m.submodules.buffers = memory
        write, read = memory.write_port(), memory.read_port()
        address = Cat(Mux(job.reply.valid, length, cursor[:-1]), job.reply.valid | replying)
        m.d.comb += [
            write.addr.eq(address),
            write.data.eq(Mux(job.reply.valid, job.reply.payload, self._byte)),
            write.en.eq(job.reply.valid | self._store),
            read.addr.eq(address),
            read.en.eq(~write.en),
            job.words_taken.eq(cursor[2:-1]),
        ]
        margin_bits = (REPLY_MARGIN - 1).bit_length()
        m.d.sync += job.has_room.eq(~length[margin_bits:].all())
        with m.If(job.reply.valid):
            m.d.sync += length.eq(length + 1)
        with m.If(self._rewind):
            m.d.sync += cursor.eq(0)
        with m.Elif(self._advance & ~cursor[-1]):
            m.d.sync += cursor.eq(cursor + 1)

        # A block RAM's output is too slow for a fast clock; an SPRAM's clock is never fast.
        stored, latency = (read.data, 1) if self.spram else (register(m, read.data, "stored"), 2)
        disturbed = self._rewind | self._advance | job.reply.valid
        settled = Signal(latency + 1, reset_less=True)
        m.d.sync += settled.eq(Mux(disturbed, 0, Cat(1, settled[:-1])))
        return stored, settled[-1] & ~self._rewind & ~self._advance

    def _receive(self, m: Module, crc: Checksum) -> None:
        with m.State("receive"):
            with m.If(self.i.valid):
                m.d.sync += self._byte.eq(self.i.payload.byte)
            with m.If(self.i.valid & self.i.payload.flag):
                m.d.sync += self._rewind.eq(1)
                with m.If(crc.intact & ~self._cursor[-1]):
                    m.next = "check sequence"
            with m.Elif(self.i.valid):
                m.d.comb += crc.add.eq(1)
                m.d.sync += [self._store.eq(1), self._advance.eq(1)]

    def _run(self, m: Module, stored: Value, fresh: Value) -> None:
        job, sequence = self.job, self._byte[:SEQUENCE_BITS]
        with m.State("check sequence"):
            m.d.sync += self._byte.eq(stored)
            # Four zero bytes, which a broken line can make, are a packet with a good CRC.
            with m.If(fresh & (sequence == 0)):
                m.next = "receive"
            with m.Elif(fresh & (sequence == self._sequence)):
                m.next = "open reply"
            with m.Elif(fresh):
                m.next = "begin"
        with m.State("begin"):
            m.d.sync += [self._sequence.eq(sequence), self._reply_length.eq(0)]
            m.d.sync += [self._advance.eq(1), job.running.eq(1)]
            m.next = "run"
        with m.State("run"):
            m.d.sync += [self._byte.eq(stored), self._advance.eq(fresh & job.request.ready)]
            with m.If(job.done):
                m.d.sync += job.running.eq(0)
                m.next = "open reply"

    def _reply(self, m: Module, crc: Checksum, stored: Value, replying: Signal) -> None:
        crc_sent = self._crc_sent
        at_end = Signal(reset_less=True)
        with m.State("open reply"):
            m.d.comb += [self.o.valid.eq(1), self.o.payload.flag.eq(1)]
            m.d.sync += [self._rewind.eq(1), replying.eq(1), self._byte.eq(self._sequence)]
            with m.If(self.o.ready):
                m.next = "send"
        with m.State("send"):
            m.d.comb += self.o.valid.eq(1)
            m.d.sync += at_end.eq(self._cursor[:-1] == self._reply_length)
            with m.If(self.o.ready):
                m.d.comb += crc.add.eq(1)
                m.next = "choose"
        with m.State("choose"):
            with m.If(crc.busy):  # Long enough, too, for the next stored byte to arrive.
                m.next = "choose"
            with m.Elif(crc_sent[-1]):
                m.next = "close reply"
            with m.Elif(at_end):
                m.d.sync += [self._byte.eq(crc.next_byte), crc_sent.eq(Cat(1, crc_sent[:-1]))]
                m.next = "send"
            with m.Else():
                m.d.sync += [self._byte.eq(stored), self._advance.eq(1)]
                m.next = "send"
        with m.State("close reply"):
            m.d.comb += [self.o.valid.eq(1), self.o.payload.flag.eq(1)]
            m.d.sync += [self._rewind.eq(1), replying.eq(0)]
            with m.If(self.o.ready):
                m.next = "receive"
