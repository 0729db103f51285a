"""A core behind a serial port: everything in a bitstream but the PLL and the pins."""

from amaranth import Cat, ClockDomain, ClockSignal, DomainRenamer, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.golden.protocol import VERSION, Identity
from fpgafit.hdl.bus.axi import AxiCore
from fpgafit.hdl.bus.ports import Core
from fpgafit.hdl.serial.framing import Escaper, Unescaper
from fpgafit.hdl.serial.interpreter import Interpreter
from fpgafit.hdl.serial.link import Link
from fpgafit.hdl.serial.uart import Receiver, Transmitter


class SerialCore(wiring.Component):
    """Joins `rx` and `tx`, at `divisor` cycles a bit, to the AXI ports of `core`.

        rx ─► Receiver ──► Unescaper ─► ┌──────┐     ┌─────────────┐     ┌─────────┐
                                        │ Link │ ◄─► │ Interpreter │ ◄─► │ AxiCore │
        tx ◄─ Transmitter ◄─ Escaper ◄─ └──────┘     └─────────────┘     └─────────┘

    `leds[0]` is lit while a request runs, and `leds[1]` whenever the design is out of reset.
    """

    rx: Signal
    tx: Signal
    leds: Signal

    def __init__(
        self, core: Core, divisor: int, capacity: tuple[int, int], spram: bool = False
    ) -> None:
        self.core = core
        self.divisor = divisor
        self.spram = spram
        registers = core.map
        self.identity = Identity(
            VERSION,
            registers.kind,
            core.output_width // 8,
            registers.address_width,
            registers.checksum,
            *capacity,
        )
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "leds": Out(2)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi = AxiCore(self.core)
        m.submodules.receiver = receiver = Receiver(self.divisor)
        m.submodules.unescaper = unescaper = Unescaper()
        m.submodules.link = link = Link(self.spram)
        m.submodules.interpreter = interpreter = Interpreter(axi, self.identity)
        m.submodules.escaper = escaper = Escaper()
        m.submodules.transmitter = transmitter = Transmitter(self.divisor)
        wiring.connect(m, receiver.o, unescaper.i)
        wiring.connect(m, unescaper.o, link.i)
        wiring.connect(m, link.job, interpreter.job)
        wiring.connect(m, link.o, escaper.i)
        wiring.connect(m, escaper.o, transmitter.i)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.leds.eq(Cat(link.job.running, ~ResetSignal())),
        ]

        # The core has a reset of its own, so that a new run need not wait for an abandoned job.
        m.domains.core = ClockDomain(local=True)
        m.submodules.axi = DomainRenamer("core")(axi)
        core_reset = Signal(init=1)
        m.d.sync += core_reset.eq(interpreter.resetting)
        m.d.comb += [ClockSignal("core").eq(ClockSignal()), ResetSignal("core").eq(core_reset)]
        return m
