"""The ports that both cores share."""

from typing import Any

from amaranth import Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.registers import RegisterMap

INPUT_WIDTH = 32


def bus_signature(address_width: int) -> wiring.Signature:
    """The register bus, seen from the requester.

    The requester raises `valid` and holds the request steady up to and including the one cycle in
    which `done` is high. `error` and `r_data` are valid from that cycle until the next request.
    """
    return wiring.Signature(
        {
            "valid": Out(1),
            "write": Out(1),
            "address": Out(address_width),
            "w_data": Out(32),
            "done": In(1),
            "error": In(1),
            "r_data": In(32),
        }
    )


def frame_signature(width: int) -> stream.Signature:
    """A stream of `payload.data` words, with `payload.last` set on the final word of a frame."""
    return stream.Signature(data.StructLayout({"data": width, "last": 1}))


class Core(wiring.Component):
    """A core in the `sync` domain: a register `bus`, frames in on `i` and out on `o`, and `irq`."""

    bus: Any
    i: Any
    o: Any
    irq: Signal

    def __init__(self, registers: RegisterMap, output_width: int) -> None:
        self.map = registers
        self.output_width = output_width
        super().__init__(
            {
                "bus": In(bus_signature(registers.address_width)),
                "i": In(frame_signature(INPUT_WIDTH)),
                "o": Out(frame_signature(output_width)),
                "irq": Out(1),
            }
        )
