"""The tiny core behind the serial bridge, and a port into it that keeps simulated time."""

from fpgafit.devices import read_register
from fpgafit.devices.serial import SerialTransport
from fpgafit.golden.registers import as_words
from fpgafit.hdl.serial.bridge import SerialCore
from fpgafit.sim.virtual import QUIET_CYCLES, SimulatedBoard
from tests.bus.tiny import TinyCore, TinyParams, register_map

PARAMS = TinyParams()
MAP = register_map(PARAMS)
CAPACITY = (300, 7)


def tiny_serial_core(options):
    params, divisor = options
    return SerialCore(TinyCore(params), divisor, CAPACITY, spram=divisor == 8)


def tiny_board(divisor=8, bit_cycles=None, params=PARAMS):
    name = "tests.boards.rig:tiny_serial_core"
    return SimulatedBoard(name, (params, divisor), bit_cycles or divisor)


class DirectPort:
    """Times out after `patience` silent cycles, however long they take to simulate."""

    name = "the test port"

    def __init__(self, board, patience=QUIET_CYCLES):
        self.board = board
        self.patience = patience
        self.requests = 0

    def send(self, data):
        self.requests += 1
        self.board.send(data)

    def receive(self):
        while self.board.quiet_cycles < self.patience:
            if data := self.board.run(1024):
                return data
        return b""

    def close(self):
        pass


def run_job(port, rng):
    """Five requests: the handshake, a load, an exchange and two reads. Checks every answer."""
    offset, table = rng.getrandbits(32), [rng.getrandbits(32) for _ in range(12)]
    frames = [[rng.getrandbits(32) for _ in range(rng.randint(1, 6))] for _ in range(3)]
    transport = SerialTransport(port)
    transport.load([MAP.setting("offset", offset), MAP.fill("table", table)])
    replies = transport.exchange([as_words(frame) for frame in frames], len(frames))
    assert [reply.tolist() for reply in replies] == [[w + offset for w in f] for f in frames]
    assert transport.read(MAP.windows["table"].address, 12).tolist() == table
    assert read_register(transport, MAP, "frames") == {"frames": 3}, "a frame ran twice"
    return transport.link.retries
