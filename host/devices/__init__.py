"""The places where a core can run: compiled RTL, the golden model, or a board on a serial port."""

from contextlib import closing

from fpgafit.boards import cores
from fpgafit.devices.golden import GoldenTransport
from fpgafit.devices.transport import Transport, load, read_register
from fpgafit.golden.errors import DeviceError
from fpgafit.golden.registers import CONFIGURATION

__all__ = ["Transport", "attached_board", "load", "open_device", "read_register"]


def open_device(device: str | Transport, core: str, params: object) -> Transport:
    """Connect to `core` ("solver" or "trainer") on "sim", "golden" or a serial port.

    A transport that is open already, such as a testbench's, is used as it is.
    """
    if not isinstance(device, str):
        return device
    if device == "golden":
        return GoldenTransport(cores.golden_device(core, params))
    if device == "sim":
        from fpgafit.sim.compiled import CompiledCore

        return CompiledCore(cores.hardware_name(core), params)

    transport = _open_port(device)
    try:
        board = _identify(transport, device, core)
        if cores.presets(core)[board] != params:
            raise DeviceError(f"{device} holds the {board} {core}, not the one asked for")
    except BaseException:
        transport.close()
        raise
    return transport


def attached_board(device: str | Transport, core: str) -> str | None:
    """The preset that runs on a serial port. None for a simulated device, which can be any."""
    if not isinstance(device, str) or device in ("sim", "golden"):
        return None
    with closing(_open_port(device)) as transport:
        return _identify(transport, device, core)


def _open_port(port: str) -> Transport:
    from fpgafit.devices.serial import SerialTransport

    return SerialTransport(port)


def _identify(transport: Transport, port: str, core: str) -> str:
    checksum = transport.read(CONFIGURATION, 1)[0]
    for board, params in cores.presets(core).items():
        if cores.register_map(core, params).checksum == checksum:
            return board
    raise DeviceError(
        f"{port} does not hold this release's {core}; "
        f"load it with `fpgafit flash --core {core} --board BOARD`"
    )
