"""The transport interface, over the serial link."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from fpgafit.devices.serial.batch import Batch, Run
from fpgafit.devices.serial.link import Answer, Link
from fpgafit.devices.serial.port import Port, SerialPort
from fpgafit.golden.device import BusError, IdleError, Reply
from fpgafit.golden.errors import DeviceError
from fpgafit.golden.protocol import (
    PACKET_BYTES,
    REPLY_MARGIN,
    REQUEST_WORDS,
    RUN_WORDS,
    Opcode,
    Outcome,
    command,
)
from fpgafit.golden.registers import BUSY, STATUS, WORD_BYTES, Block, Image, Words, as_words

ROOM = REQUEST_WORDS - 1  # Less END.
READ_WORDS = (PACKET_BYTES - REPLY_MARGIN) // WORD_BYTES - 1


class SerialTransport:
    """A board on `port`, which is a device's name or an open port. Opening it resets the core."""

    def __init__(self, port: str | Port) -> None:
        self._port = SerialPort(port) if isinstance(port, str) else port
        try:
            self.link = Link(self._port)
        except BaseException:
            self._port.close()
            raise
        self.identity = self.link.identity
        self._record = np.dtype([("word", f"<u{self.identity.output_bytes}"), ("last", "u1")])
        self._replies: deque[Reply] = deque()
        self._partial: list[Reply] = []
        self._exchanging = False

    def write(self, address: int, words: Words) -> None:
        self.load([Block(address, words)])

    def load(self, image: Image) -> None:
        """Make every write of `image`, in as few packets as hold them."""
        runs, beyond = [], None
        for address, values in image:
            words = as_words(values)
            count = self._reachable(address, len(words))
            runs.append(Run(Opcode.WRITE, address // WORD_BYTES, words[:count]))
            if count < len(words):
                beyond = address + count * WORD_BYTES
                break
        batch = Batch(runs)
        while batch.runs:
            answer = self.link.request(batch.take(ROOM))
            batch.settle(_finished(answer))
            if Outcome.REFUSED in answer.outcome:
                raise BusError("write", batch.runs[0].word_address * WORD_BYTES)
        if beyond is not None:
            raise BusError("write", beyond)

    def read(self, address: int, count: int) -> Words:
        first = address // WORD_BYTES
        end = first + self._reachable(address, count)
        data = bytearray()
        while (start := first + len(data) // WORD_BYTES) < end:
            answer = self.link.request(_read_commands(start, min(end, start + READ_WORDS)))
            data += answer.data
            if Outcome.REFUSED in answer.outcome:
                break
        if len(data) < count * WORD_BYTES:
            raise BusError("read", address + len(data))
        return np.frombuffer(data, "<u4").astype(np.uint32)

    def exchange(self, frames: Sequence[Words], replies: int) -> list[Reply]:
        if self._exchanging:  # Words may have been lost, and what follows would be misread.
            raise DeviceError(f"an exchange on {self._port.name} was cut short; open it again")
        batch = Batch([Run(Opcode.PUSH_LAST, 0, as_words(frame)) for frame in frames])
        self._exchanging, was_stuck = True, False
        while batch.runs or len(self._replies) < replies:
            is_stuck = self._stream(batch, replies - len(self._replies))
            if is_stuck and was_stuck:
                raise IdleError
            was_stuck = is_stuck
        self._exchanging = False
        return [self._replies.popleft() for _ in range(replies)]

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.read(STATUS, 1)[0] & BUSY:
            if time.monotonic() >= deadline:
                return False
        return True

    def close(self) -> None:
        self._port.close()

    def _stream(self, batch: Batch, wanted: int) -> bool:
        """One round trip of an exchange. True if it found the core idle and moved nothing."""
        status = command(Opcode.READ, 1, STATUS // WORD_BYTES)
        pushes = batch.take(ROOM - 2).tolist()
        collect = []
        if wanted > 0 and not batch.runs:
            # Some replies leave during the pushes, and waiting for too many would waste time.
            collect = [command(Opcode.COLLECT, 1 if pushes else min(wanted, RUN_WORDS))]
        answer = self.link.request([status, *pushes, *collect])
        delivered = batch.settle(_finished(answer) - 1)

        records = np.frombuffer(answer.data, self._record, offset=WORD_BYTES)
        words = records["word"].astype(np.uint64)
        *endings, rest = np.split(words, np.flatnonzero(records["last"]) + 1)
        for ending in endings:
            self._replies.append(np.concatenate([*self._partial, ending]))
            self._partial = []
        if len(rest):
            self._partial.append(rest)
        return not (answer.data[0] & BUSY or delivered or len(records))

    def _reachable(self, address: int, count: int) -> int:
        """How many of `count` words have an address on the core's bus."""
        if address < 0 or address % WORD_BYTES:
            return 0
        return max(0, min(count, (2**self.identity.address_width - address) // WORD_BYTES))


def _finished(answer: Answer) -> int:
    return answer.words_taken - (Outcome.UNFINISHED in answer.outcome)


def _read_commands(start: int, end: int) -> list[int]:
    commands = []
    while start < end:
        count = min(end - start, RUN_WORDS - start % RUN_WORDS)
        commands.append(command(Opcode.READ, count, start))
        start += count
    return commands
