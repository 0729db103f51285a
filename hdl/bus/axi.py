"""A core behind AXI4-Lite and AXI4-Stream ports."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.hdl.bus.ports import INPUT_WIDTH, Core

OKAY, SLVERR = 0b00, 0b10


class AxiCore(wiring.Component):
    """Gives `core` the standard ports `s_axil_*`, `s_axis_*`, `m_axis_*` and `irq`.

    AXI4-Lite accesses run one at a time, reads and writes taking turns. The master holds a request
    until it is taken, so it is taken only when the core has finished with it, and the wrapper needs
    no address or data registers. The response is valid four cycles after the request: SLVERR if
    the core refuses it or a write leaves out some bytes. The streams pass straight through.
    """

    s_axil_awaddr: Signal
    s_axil_awvalid: Signal
    s_axil_awready: Signal
    s_axil_wdata: Signal
    s_axil_wstrb: Signal
    s_axil_wvalid: Signal
    s_axil_wready: Signal
    s_axil_bresp: Signal
    s_axil_bvalid: Signal
    s_axil_bready: Signal
    s_axil_araddr: Signal
    s_axil_arvalid: Signal
    s_axil_arready: Signal
    s_axil_rdata: Signal
    s_axil_rresp: Signal
    s_axil_rvalid: Signal
    s_axil_rready: Signal
    s_axis_tdata: Signal
    s_axis_tlast: Signal
    s_axis_tvalid: Signal
    s_axis_tready: Signal
    m_axis_tdata: Signal
    m_axis_tlast: Signal
    m_axis_tvalid: Signal
    m_axis_tready: Signal
    irq: Signal

    def __init__(self, core: Core) -> None:
        self.core = core
        address_width = core.map.address_width
        super().__init__(
            {
                "s_axil_awaddr": In(address_width),
                "s_axil_awprot": In(3),
                "s_axil_awvalid": In(1),
                "s_axil_awready": Out(1),
                "s_axil_wdata": In(32),
                "s_axil_wstrb": In(4),
                "s_axil_wvalid": In(1),
                "s_axil_wready": Out(1),
                "s_axil_bresp": Out(2),
                "s_axil_bvalid": Out(1),
                "s_axil_bready": In(1),
                "s_axil_araddr": In(address_width),
                "s_axil_arprot": In(3),
                "s_axil_arvalid": In(1),
                "s_axil_arready": Out(1),
                "s_axil_rdata": Out(32),
                "s_axil_rresp": Out(2),
                "s_axil_rvalid": Out(1),
                "s_axil_rready": In(1),
                "s_axis_tdata": In(INPUT_WIDTH),
                "s_axis_tlast": In(1),
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "m_axis_tdata": Out(core.output_width),
                "m_axis_tlast": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        self._drive_bus(m)
        m.d.comb += [
            core.i.payload.data.eq(self.s_axis_tdata),
            core.i.payload.last.eq(self.s_axis_tlast),
            core.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(core.i.ready),
            self.m_axis_tdata.eq(core.o.payload.data),
            self.m_axis_tlast.eq(core.o.payload.last),
            self.m_axis_tvalid.eq(core.o.valid),
            core.o.ready.eq(self.m_axis_tready),
            self.irq.eq(core.irq),
        ]
        return m

    def _drive_bus(self, m: Module) -> None:
        bus = self.core.bus
        wants_write = self.s_axil_awvalid & self.s_axil_wvalid
        with m.If(bus.done):
            m.d.sync += bus.valid.eq(0)
        with m.Elif(~bus.valid & ~self.s_axil_bvalid & ~self.s_axil_rvalid):
            m.d.sync += [
                bus.valid.eq(wants_write | self.s_axil_arvalid),
                bus.write.eq(wants_write & ~(self.s_axil_arvalid & bus.write)),
            ]

        # A partial write goes to the core as a misaligned one, which it refuses and flags.
        partial = bus.write & ~self.s_axil_wstrb.all()
        word = Mux(bus.write, self.s_axil_awaddr[2:], self.s_axil_araddr[2:])
        wrote, read = bus.done & bus.write, bus.done & ~bus.write
        response = Mux(bus.error, SLVERR, OKAY)
        m.d.comb += [
            bus.address.eq(Cat(partial, Const(0, 1), word)),
            bus.w_data.eq(self.s_axil_wdata),
            self.s_axil_awready.eq(wrote),
            self.s_axil_wready.eq(wrote),
            self.s_axil_arready.eq(read),
            self.s_axil_bresp.eq(response),
            self.s_axil_rresp.eq(response),
            self.s_axil_rdata.eq(bus.r_data),
        ]
        m.d.sync += [
            self.s_axil_bvalid.eq(wrote | self.s_axil_bvalid & ~self.s_axil_bready),
            self.s_axil_rvalid.eq(read | self.s_axil_rvalid & ~self.s_axil_rready),
        ]
