"""Decides whose turn it is: the bus's, the input stream's or a job's."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafit.hdl.trainer import loader
from fpgafit.hdl.trainer.layout import Layout


class Gate(wiring.Component):
    """Keeps bus accesses and input words in the order in which they came.

    An access is `admitted` once the words before it have been stored, and no word is taken while
    one waits. Frames to predict from are gathered while they come back to back, up to one a lane;
    then, as after `train`, the stream is closed and `job` stays high until `finish`.
    After reset, nothing is let through until the sequencer has been seen `awake`.
    """

    awake: Signal
    request: Signal
    admitted: Signal
    valid: Signal
    last: Signal
    ready: Signal
    in_frame: Signal
    querying: Signal
    reconfigure: Signal
    settling: Signal
    train: Signal
    training: Signal
    job: Signal
    finish: Signal
    busy: Signal

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        inputs = "awake request valid last in_frame querying reconfigure train finish"
        outputs = "admitted ready settling training job busy"
        super().__init__(
            dict.fromkeys(inputs.split(), In(1)) | dict.fromkeys(outputs.split(), Out(1))
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        take = self.valid & self.ready
        awake = Signal()
        in_flight = Signal(loader.LATENCY + 1)
        unsettled = Signal(Layout.LATENCY + 2)
        m.d.sync += [
            in_flight.eq(Cat(take, in_flight[:-1])),
            unsettled.eq(Cat(self.reconfigure, unsettled[:-1])),
            self.admitted.eq(self.request & awake & ~take & ~in_flight.any()),
            awake.eq(awake | self.awake),
        ]
        m.d.comb += self.settling.eq(unsettled.any())

        gathered, closed = Signal(range(self.lanes)), Signal()
        query_ends = take & self.last & self.querying
        paused = self.busy & ~self.in_frame & ~self.valid
        closing = self.train | paused | query_ends & gathered.all()
        with m.If(self.finish):
            m.d.sync += Cat(gathered, closed, self.busy, self.training, self.job).eq(0)
        with m.Else():
            m.d.sync += [
                gathered.eq(gathered + query_ends),
                closed.eq(closed | closing),
                self.busy.eq(self.busy | self.train | query_ends),
                self.training.eq(self.training | self.train),
                self.job.eq(closed & ~in_flight.any()),
            ]
        m.d.sync += self.ready.eq(awake & ~(self.request | self.settling | closed | closing))
        return m
