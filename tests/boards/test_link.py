"""The serial transport against the bridge's RTL, on a clean line."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fpgafit.devices import read_register
from fpgafit.devices.serial import SerialTransport
from fpgafit.golden import protocol
from fpgafit.golden.device import BusError
from fpgafit.golden.errors import DeviceError, InputError
from fpgafit.golden.protocol import Opcode
from fpgafit.golden.registers import CoreKind, as_words
from tests.boards.rig import CAPACITY, MAP, DirectPort, tiny_board
from tests.bus.scenarios import SCENARIOS
from tests.bus.tiny import TinyParams, register_map

AWKWARD_BYTES = st.lists(st.sampled_from([0x7E, 0x7D, 0x5E, 0x5D, 0, 255]), min_size=1).map(bytes)


@pytest.fixture
def port():
    return DirectPort(tiny_board())


@settings(derandomize=True)
@given(AWKWARD_BYTES)
def test_framing_hides_every_flag_and_is_undone(packet):
    wire = protocol.frame(packet)
    assert protocol.FLAG not in wire[1:-1]
    assert protocol.unframe(wire[1:-1]) == packet


def test_the_crc_is_the_published_one():
    assert protocol.frame(b"123456789") == b"\x7e123456789" + bytes.fromhex("2639f4cb7e")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_it_behaves_as_every_transport_must(port, scenario):
    transport = SerialTransport(port)
    scenario(transport)
    assert transport.link.retries == 0


def test_the_handshake_gives_version_core_and_capacity(port):
    expected = (protocol.VERSION, CoreKind.SOLVER, 8, MAP.address_width, MAP.checksum, *CAPACITY)
    assert SerialTransport(port).identity == expected


def test_another_protocol_version_is_refused(port, monkeypatch):
    monkeypatch.setattr(protocol, "VERSION", 2)
    with pytest.raises(DeviceError, match=r"speaks protocol 1.*fpgafit flash"):
        SerialTransport(port)


def test_transfers_are_batched(port):
    transport = SerialTransport(port)
    transport.load([MAP.setting("offset", 5), MAP.setting("rows", 9), MAP.fill("table", [1] * 12)])
    replies = transport.exchange([as_words([n, n]) for n in range(40)], 40)
    assert [reply.tolist() for reply in replies] == [[n + 5] * 2 for n in range(40)]
    assert port.requests == 3


def test_blocks_and_frames_span_many_packets():
    params = TinyParams(words=1000)
    table = register_map(params).windows["table"].address
    transport = SerialTransport(DirectPort(tiny_board(params=params)))
    rng = np.random.default_rng(1)
    words = np.frombuffer(bytes(rng.choice([0x7E, 0x7D, 0x5E, 1], 4000).tolist()), np.uint32)
    for start, count in [(0, 1000), (1, 63), (1, 64), (63, 249), (64, 250), (700, 251), (5, 0)]:
        block = rng.permutation(words)[:count]
        transport.write(table + 4 * start, block)
        assert transport.read(table + 4 * start, count).tolist() == block.tolist()

    for action in (lambda: transport.write(table + 8, words), lambda: transport.read(table, 1001)):
        with pytest.raises(BusError) as refusal:
            action()
        assert refusal.value.address == table + 4000

    frames = [words[:n] for n in (1000, 1, 64, 65, 111, 112, 113, 247, 248)]
    replies = transport.exchange(frames, len(frames))
    assert [reply.tolist() for reply in replies] == [frame.tolist() for frame in frames]
    assert transport.link.retries == 0


def test_a_core_that_stalls_past_the_patience_gets_each_word_once(port):
    transport = SerialTransport(port)
    for delay in range(protocol.PATIENCE_CYCLES - 90, protocol.PATIENCE_CYCLES - 50):
        transport.write(*MAP.setting("delay", delay))
        assert transport.exchange([as_words([7, 8])], 1)[0].tolist() == [7, 8]
    assert 1 + 2 * 40 < port.requests < 1 + 4 * 40


def test_a_repeated_request_is_answered_but_not_run(port):
    transport = SerialTransport(port)
    push = [protocol.command(Opcode.PUSH_LAST), 9, protocol.command(Opcode.COLLECT), 0]
    wire = protocol.frame(bytes([protocol.SEQUENCES[-1]]) + as_words(push).tobytes())
    replies = []
    for _ in range(2):
        port.send(wire)
        replies.append(b"".join(iter(port.receive, b"")))
    assert replies[0] == replies[1] != b""
    assert read_register(transport, MAP, "frames") == {"frames": 1}


def test_a_line_held_low_is_not_a_request(port):
    SerialTransport(port)
    port.send(bytes([protocol.FLAG, 0, 0, 0, 0, protocol.FLAG]))
    assert port.receive() == b""


@pytest.mark.parametrize("error", [-0.02, 0.02])
@pytest.mark.parametrize("cycles_a_bit", [8, 80 / 3, 100 / 3, 8 * 1.0149, 8 / 1.0149])
def test_a_baud_error_of_two_percent_needs_no_retry(cycles_a_bit, error):
    board = tiny_board(round(cycles_a_bit), cycles_a_bit / (1 + error))
    transport = SerialTransport(DirectPort(board))
    frame = np.random.default_rng(2).integers(0, 2**32, 300, np.uint32)
    assert transport.exchange([frame], 1)[0].tolist() == frame.tolist()
    assert transport.link.retries == 0


def test_the_wrong_baud_rate_is_a_clear_error():
    with pytest.raises(DeviceError, match="no fpgafit core answers"):
        SerialTransport(DirectPort(tiny_board(bit_cycles=9)))


@pytest.mark.parametrize("baud", [0, -1, 2_800_000, 4_000_000])
def test_a_rate_that_the_clock_cannot_make_is_refused(baud):
    with pytest.raises(InputError, match="cannot make"):
        protocol.baud_divisor(24, baud)
