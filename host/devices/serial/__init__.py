"""A board on a serial port."""

from fpgafit.devices.serial.transport import SerialTransport

__all__ = ["SerialTransport"]
