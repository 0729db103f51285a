"""What an FPGA family adds to a board's pin definitions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from amaranth import Module, Signal, Value


class Family(ABC):
    """A PLL and the tools' options. It is mixed into an amaranth-boards platform."""

    tool_options: ClassVar[Mapping[str, str]]
    """Overrides for Amaranth's toolchain templates."""
    reroute_options: ClassVar[tuple[str, ...]] = ()
    """These make nextpnr route again whatever misses the clock."""
    bitstream_suffix: ClassVar[str]
    report_cells: ClassVar[Mapping[str, str]]
    """nextpnr's name for each resource that a report counts."""

    # These come from the platform.
    default_clk: str
    default_clk_frequency: float
    request: Any
    prepare: Any

    @abstractmethod
    def add_pll(self, m: Module, clock: Value, mhz: float) -> Signal:
        """Drive `clock` at exactly `mhz` from the board's oscillator. Returns the lock signal."""
