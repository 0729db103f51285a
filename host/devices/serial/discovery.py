"""Finds boards by their USB bridges. Nothing is sent: other devices have the same bridges."""

import time
from typing import Any

from serial.tools import list_ports

from fpgafit.boards.board import Board

RETURN_SECONDS = 3.0


def ports_of(board: Board) -> list[Any]:
    """pyserial's description of each port that could be this board's, in order."""
    return sorted(port for port in list_ports.comports() if (port.vid, port.pid) == board.usb_id)


def is_programming_channel(port: Any) -> bool:
    """Only a bridge with several channels has an interface number in its location."""
    _, _, interface = (port.location or "").partition(":")
    return bool(interface.endswith(".0"))


def await_ports(board: Board) -> list[str]:
    """The ports on which the board's core could be. Flashing takes one away for a moment."""
    deadline = time.monotonic() + RETURN_SECONDS
    while True:
        ports = [port.device for port in ports_of(board) if not is_programming_channel(port)]
        if ports or time.monotonic() > deadline:
            return ports
        time.sleep(0.1)
