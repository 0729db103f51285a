"""The one interface between a driver and a core, wherever the core runs."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from fpgafit.golden.device import Reply
from fpgafit.golden.registers import Image, RegisterMap, Words


class Transport(Protocol):
    """A core's register bus and streams. A refused access raises `BusError`."""

    def write(self, address: int, words: Words) -> None:
        """Write consecutive words, starting at a byte address."""

    def read(self, address: int, count: int) -> Words:
        """Read consecutive words, starting at a byte address."""

    def exchange(self, frames: Sequence[Words], replies: int) -> list[Reply]:
        """Send frames back to back, and meanwhile collect `replies` frames from the core.

        Raises `IdleError` if the core falls idle before that is done.
        """

    def wait(self, seconds: float) -> bool:
        """Let the core work until it is idle, or for about `seconds`. True if it is idle."""

    def close(self) -> None:
        """Release the device."""


@runtime_checkable
class _Batching(Protocol):
    """A transport on which a round trip is slow, so that it sends a whole image at once."""

    def load(self, image: Image) -> None: ...


def load(transport: Transport, image: Image) -> None:
    """Send every write of an image."""
    if isinstance(transport, _Batching):
        transport.load(image)
    else:
        for block in image:
            transport.write(*block)


def read_register(transport: Transport, registers: RegisterMap, name: str) -> dict[str, int]:
    """The fields of one register."""
    register = registers.registers[name]
    return register.decode(transport.read(register.address, 1)[0])
