"""pyserial and a pseudo-terminal, with the tiny core or no core at the far end."""

import os
import threading
import time
from contextlib import closing, suppress

import pytest

from fpgafit.devices.serial import SerialTransport, link, port
from fpgafit.golden.errors import DeviceError, InputError
from fpgafit.golden.registers import as_words
from fpgafit.sim.virtual import VirtualBoard
from tests.boards.rig import MAP, tiny_board


@pytest.fixture
def board():
    with VirtualBoard(tiny_board()) as board:
        yield board


@pytest.fixture
def terminal(monkeypatch):
    """The far end of a port with no board on it, and the port's name."""
    monkeypatch.setattr(port, "SILENCE_SECONDS", 0.02)
    monkeypatch.setattr(link, "HANDSHAKE_SECONDS", 0.05)
    far, near = os.openpty()
    os.set_blocking(far, False)
    yield far, os.ttyname(near)
    os.close(far)
    os.close(near)


def test_one_run_follows_another(board):
    for name in (board.path, f"{board.path}@115200"):
        with closing(SerialTransport(name)) as transport:
            assert transport.exchange([as_words(range(600))], 1)[0].tolist() == list(range(600))


def test_two_runs_cannot_share_a_port(board):
    with closing(SerialTransport(board.path)), pytest.raises(DeviceError, match="another program"):
        SerialTransport(board.path)


def test_unplugging_in_mid_job_is_a_clear_error(board):
    with closing(SerialTransport(board.path)) as transport:
        transport.write(*MAP.setting("delay", 2**24 - 1))
        unplug = threading.Timer(0.1, board.close)
        unplug.start()
        with pytest.raises(DeviceError, match="unplugged"):
            transport.exchange([as_words([1])] * 50, 50)
        unplug.join()


def test_a_missing_port_is_explained(tmp_path):
    with pytest.raises(DeviceError, match=r"no such port.*sim, golden"):
        SerialTransport(str(tmp_path / "ttyUSB1"))


def test_a_file_that_is_no_port_is_left_alone(tmp_path):
    (path := tmp_path / "data.csv").write_text("1,2\n")
    with pytest.raises(DeviceError, match="cannot open"):
        SerialTransport(str(path))
    assert path.read_text() == "1,2\n"


@pytest.mark.parametrize("rate", ["fast", "0", "-1", "9" * 12])
def test_a_bad_baud_rate_is_refused(terminal, rate):
    with pytest.raises(InputError, match="baud rate"):
        SerialTransport(f"{terminal[1]}@{rate}")


@pytest.mark.parametrize("chatter", [b"", b"$GPGGA,123519,4807.038,N~\r\n"])
def test_a_port_with_something_else_on_it_is_given_up(terminal, chatter):
    far, name = terminal
    stop = threading.Event()

    def talk():
        while not stop.wait(0.002):
            with suppress(BlockingIOError):
                os.write(far, chatter)

    talker = threading.Thread(target=talk)
    talker.start()
    started = time.monotonic()
    try:
        with pytest.raises(DeviceError, match="no fpgafit core answers"):
            SerialTransport(name)
    finally:
        stop.set()
        talker.join()
    assert time.monotonic() - started < 30
