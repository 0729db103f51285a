"""The serial protocol: the one definition that the bridge and the host share.

The host sends a request and waits for its reply. Both are packets, in RFC 1662's framing:

    FLAG | sequence | body | CRC-32 | FLAG       with FLAG and ESCAPE escaped in between

The bridge ignores a damaged request. It answers a repeated sequence number with the reply that it
kept, and runs nothing, so the host can always send a request again.

A request's body is 32-bit words: commands, each followed by its data, and finally END. A reply's
body is what the commands produced, then an `Outcome` and the count of request words taken.
Numbers are little-endian.
"""

import struct
import zlib
from enum import IntEnum, IntFlag
from typing import NamedTuple

from fpgafit.golden.errors import InputError

VERSION = 1

DEFAULT_BAUD = 3_000_000
BITS_PER_BYTE = 10  # With the start and stop bits.
MIN_DIVISOR = 8
MAX_RATE_ERROR = 0.015
"""With this much rounding in the board's rate, the host's can still be 2% off."""

FLAG = 0x7E
ESCAPE = 0x7D
ESCAPE_MASK = 0x20
CRC_BYTES = 4

PACKET_BYTES = 1024
"""The size of each of the bridge's two buffers. A packet, before escaping, is shorter."""
REQUEST_WORDS = (PACKET_BYTES - 2 - CRC_BYTES) // 4
REPLY_MARGIN = 16
"""No output word is taken once this little of the reply buffer is left."""
PATIENCE_CYCLES = 1 << 16
"""How long one request may wait for the core's streams."""

SEQUENCE_BITS = 4
OPENING_SEQUENCE = 1
"""Only the handshake has this number, so it is never mistaken for an earlier run's request."""
SEQUENCES = range(OPENING_SEQUENCE + 1, 1 << SEQUENCE_BITS)

INDEX_BITS, PAGE_BITS, OPCODE_BITS = 6, 17, 3
RUN_WORDS = 1 << INDEX_BITS
"""One command covers at most this many words, within one page of that size."""


class Opcode(IntEnum):
    """What a command does."""

    END = 0
    HELLO = 1  # Reset the core, and reply with an `Identity`.
    WRITE = 2  # Write the words that follow to the bus.
    READ = 3  # Reply with words from the bus.
    PUSH = 4  # Offer the words that follow to the input stream, collecting output meanwhile.
    PUSH_LAST = 5  # The same, and the final word ends its frame.
    COLLECT = 6  # Collect output frames. Each word is followed by a byte: 1 if it is a last one.


class Outcome(IntFlag):
    """How a request ended. With no flag set it ran to END, or out of patience or of room."""

    UNFINISHED = 1  # The last data word taken from the request did not reach the core.
    REFUSED = 2  # The bus answered with an error.
    NOT_OPEN = 4  # There has been no HELLO since the board was reset; nothing was run.


class Identity(NamedTuple):
    """The answer to HELLO. `version` comes first in every version of the protocol."""

    version: int
    core: int
    output_bytes: int
    address_width: int
    configuration: int
    capacity_rows: int
    """The solver's rows, or the trainer's samples."""
    capacity_unknowns: int
    """The solver's columns, or the trainer's weights."""


IDENTITY = struct.Struct("<4B3I")


def baud_divisor(mhz: float, baud: int) -> int:
    """Clock cycles for each bit."""
    exact = mhz * 1e6 / baud if baud > 0 else 0
    if exact < MIN_DIVISOR or abs(round(exact) / exact - 1) > MAX_RATE_ERROR:
        raise InputError(
            f"a {mhz:g} MHz clock cannot make {baud} baud: a bit must last {MIN_DIVISOR} cycles "
            f"or more, and be within {MAX_RATE_ERROR:.1%} of a whole number of them"
        )
    return round(exact)


def command(opcode: Opcode, count: int = 1, word_address: int = 0) -> int:
    """A command word. From bit 0: the first index, the page, the final index and the opcode."""
    final = word_address % RUN_WORDS + count - 1
    if not (count > 0 and final < RUN_WORDS and word_address >> INDEX_BITS + PAGE_BITS == 0):
        raise ValueError(f"no command covers {count} words from word {word_address}")
    return word_address | (final | opcode << INDEX_BITS) << INDEX_BITS + PAGE_BITS


def frame(packet: bytes) -> bytes:
    """`packet` as it goes on the wire."""
    packet += zlib.crc32(packet).to_bytes(CRC_BYTES, "little")
    for special in (ESCAPE, FLAG):
        packet = packet.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPE_MASK]))
    return bytes([FLAG, *packet, FLAG])


def unframe(wire: bytes) -> bytes | None:
    """The packet in the bytes between two flags, or None if they are damaged."""
    for special in (FLAG, ESCAPE):
        wire = wire.replace(bytes([ESCAPE, special ^ ESCAPE_MASK]), bytes([special]))
    packet, crc = wire[:-CRC_BYTES], wire[-CRC_BYTES:]
    return packet if packet and zlib.crc32(packet) == int.from_bytes(crc, "little") else None
