"""The whole trainer core."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from fpgafit.golden.registers import Image
from fpgafit.golden.trainer.formats import ERROR_FRACTION_BITS, ERROR_MANTISSA_BITS
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.golden.trainer.recipe import Outcome, Settings
from fpgafit.golden.trainer.registers import has_weights, register_map
from fpgafit.hdl.arith.ops import delay_flag, register
from fpgafit.hdl.bus.ports import Core
from fpgafit.hdl.bus.register_file import RegisterFile
from fpgafit.hdl.trainer.datapath import Datapath
from fpgafit.hdl.trainer.gate import Gate
from fpgafit.hdl.trainer.isa import Ending, Input, Output, Wait
from fpgafit.hdl.trainer.layout import Layout
from fpgafit.hdl.trainer.loader import FAULTS, Loader
from fpgafit.hdl.trainer.microcode import assemble
from fpgafit.hdl.trainer.ring import Ring
from fpgafit.hdl.trainer.sequencer import Sequencer
from fpgafit.hdl.trainer.updater import Updater


class TrainerCore(Core):
    """Stores samples, trains a network on them and predicts, with `image` in place from reset.

        i ─▶ Gate ─▶ Loader ─▶ Ring ─▶ Lanes ─▶ Updater ─▶ Meter
              │                          ▲         │         │
              │                        Walker ◀────┘         │
              ▼                          ▲      weights      │
        bus ◀▶ registers ◀─────────▶ Sequencer ◀─────────────┘
                                         └─▶ o

    docs/trainer.md is its datasheet, and `golden.trainer.device` its bit-exact model.
    """

    def __init__(self, params: TrainerParams, image: Image | None = None) -> None:
        self.params, self.image = params, image
        super().__init__(register_map(params), output_width=32)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params = self.params
        m.submodules.registers = registers = RegisterFile(self.map, self.image)
        m.submodules.gate = gate = Gate(params.lanes)
        layout = Layout(m, params, registers)
        weights = self.map.contents("weights", self.image).astype(np.int16).tolist()
        update = Updater(params, registers.windows["weights"], weights, registers["seed"].init)
        m.submodules.datapath = path = Datapath(params, layout, update)
        loaded, abort = Signal(init=has_weights(self.map, self.image)), Signal()
        ring, faults = self._take_frames(m, registers, layout, gate, loaded)

        inputs = {
            Input.TRAINING: gate.training,
            Input.ABORT: abort,
            Input.HAS_WEIGHTS: loaded,
            Input.RULE: registers["method.rule"],
            Input.RESUME: registers["method.resume"],
            Input.HURRY: registers["method.hurry"],
            **_readable(registers, layout, ring, path),
        }
        m.submodules.sequencer = sequencer = self._sequencer(m, registers, inputs)
        strobes = {port: sequencer.strobes[port] for port in Output}
        clear = {
            Wait.NOTHING: 1,
            Wait.JOB: gate.job,
            Wait.WALKER: path.ready,
            Wait.UPDATER: path.drained,
            Wait.STREAM: ~self.o.valid,
        }
        m.d.comb += [
            sequencer.clear.eq(Cat(clear[wait] for wait in Wait)),
            path.order.eq(sequencer.accumulator[: len(path.order)]),
            path.strobes.eq(sequencer.strobes),
            update.set_seed.eq(registers.written["seed"]),
            update.seed.eq(self.bus.w_data[: len(update.seed)]),
            path.busy.eq(gate.busy),
            path.load.eq(ring.placed),
            gate.awake.eq(sequencer.stalled[Wait.JOB.value]),
            gate.finish.eq(strobes[Output.FINISH]),
        ]

        with m.If(registers.written["layers"]):
            m.d.sync += loaded.eq(0)
        with m.Elif(registers.windows["weights"].w_en | strobes[Output.OUTCOME]):
            m.d.sync += loaded.eq(1)
        m.d.sync += abort.eq((abort | registers["control.abort"]) & gate.training)
        self._give_results(m, registers, strobes, sequencer.accumulator, faults)
        working = gate.job & ~sequencer.stalled[Wait.STREAM.value]
        self._count_cycles(m, registers, working | self.i.valid & self.i.ready)
        return m

    def _sequencer(
        self, m: Module, registers: RegisterFile, inputs: Mapping[Input, Value]
    ) -> Sequencer:
        """Settings that only the microcode reads go into its memory, to save flip-flops."""
        words = self.map.reset_values(self.image)
        program = assemble(self.params, {name: words[name] for name in Settings.WORDS})
        sequencer = Sequencer(program, inputs, self.params.fast_clock)
        m.d.comb += sequencer.poked.eq(self.bus.w_data)
        for address, name in enumerate(Settings.WORDS):
            with m.If(registers.written[name]):
                m.d.comb += [sequencer.poke.eq(1), sequencer.poke_address.eq(address)]
        return sequencer

    def _take_frames(
        self, m: Module, registers: RegisterFile, layout: Layout, gate: Gate, loaded: Value
    ) -> tuple[Ring, dict[str, Value]]:
        """Wire up the bus and the input stream. Returns the ring and the faults found in frames."""
        scaling = self.map.contents("scaling", self.image).tolist()
        m.submodules.loader = loader = Loader(
            self.params, layout, registers.windows["scaling"], scaling
        )
        m.submodules.ring = ring = Ring(self.params, layout)
        append, written = registers["append"], registers.written
        usable = register(m, layout.inputs.any() & (append | loaded), "usable")
        unsettled = Signal(Layout.LATENCY + 1, init=-1)  # The ring starts where the layout says.
        forget = written["layers"] | written["retain"] | registers["command.forget"]
        m.d.sync += unsettled.eq(Cat(forget, unsettled[:-1]))

        wiring.connect(m, wiring.flipped(self.bus), registers.bus)
        m.d.comb += [
            registers.bus.valid.eq(self.bus.valid & gate.admitted),
            registers["status.busy"].eq(gate.busy),
            registers["samples"].eq(ring.samples),
            self.irq.eq(registers.irq),
            self.i.ready.eq(gate.ready),
            gate.request.eq(self.bus.valid),
            gate.valid.eq(self.i.valid),
            gate.last.eq(self.i.payload.last),
            gate.in_frame.eq(loader.in_frame),
            gate.querying.eq(~append),
            gate.reconfigure.eq(self.bus.done & self.bus.write),
            gate.train.eq(registers["command.train"]),
            loader.take.eq(self.i.valid & self.i.ready),
            loader.raw.eq(self.i.payload.data),
            loader.last.eq(self.i.payload.last),
            loader.append.eq(append),
            loader.loaded.eq(usable),
            loader.spoil.eq(delay_flag(m, forget | written["append"], 1)),
            ring.scaled.eq(loader.scaled),
            ring.append.eq(append),
            ring.retain.eq(registers["retain"]),
            ring.forget.eq(unsettled.any()),
            ring.answered.eq(gate.finish),
        ]
        return ring, {name: loader.faults[name] for name, _ in FAULTS}

    def _give_results(
        self,
        m: Module,
        registers: RegisterFile,
        strobes: Mapping[Output, Value],
        word: Value,
        faults: Mapping[str, Value],
    ) -> None:
        sending = strobes[Output.SEND] | strobes[Output.SEND_LAST]
        m.d.comb += self.o.payload.data.eq(word)
        m.d.sync += self.o.valid.eq(sending | self.o.valid & ~self.o.ready)
        with m.If(sending):
            m.d.sync += self.o.payload.last.eq(strobes[Output.SEND_LAST])

        significant = slice(ERROR_FRACTION_BITS + 1 - ERROR_MANTISSA_BITS, len(registers["error"]))
        with m.If(strobes[Output.ERROR]):
            m.d.sync += registers["error"][significant].eq(word[significant])
        with m.If(strobes[Output.OUTCOME]):
            m.d.sync += registers["outcome"].eq(word[: len(registers["outcome"])])
        for name, port in (("epochs", Output.EPOCH), ("steps", Output.STEP)):
            with m.If(strobes[port]):
                m.d.sync += registers[name].eq(registers[name] + 1)
        with m.If(strobes[Output.BEGIN]):
            m.d.sync += registers["outcome"].eq(Outcome.RUNNING)
            m.d.sync += Cat(registers["epochs"], registers["steps"]).eq(0)

        events = dict(faults)
        for ending in Ending:
            name, raised = ending.name.lower(), strobes[Output.FINISH] & (word & ending).any()
            events[name] = events.get(name, 0) | raised
        m.d.comb += [registers.events[name].eq(event) for name, event in events.items()]

    def _count_cycles(self, m: Module, registers: RegisterFile, working: Value) -> None:
        cycles = Cat(registers["cycles"], registers["cycles_high"])
        counted = delay_flag(m, working, 1, "working")
        m.d.sync += cycles.eq(Mux(registers["control.clear"], 0, cycles + counted))


def _readable(
    registers: RegisterFile, layout: Layout, ring: Ring, path: Datapath
) -> dict[Input, Value]:
    return {
        Input.INPUTS: layout.inputs,
        Input.HIDDEN1: layout.hidden1,
        Input.HIDDEN2: layout.hidden2,
        Input.OUTPUTS: layout.outputs,
        Input.LABELLED: layout.labelled,
        Input.LINEAR: layout.linear,
        Input.COLUMNS: layout.columns,
        Input.QUERY_ROW: layout.query_row,
        Input.FIRST_ROW: layout.first_row,
        Input.QUERIES: ring.queries,
        Input.SAMPLES: ring.samples,
        Input.SLOT: ring.slot,
        Input.LAST_SLOT: ring.last_slot,
        Input.ERROR: path.meter.error,
        Input.LOG: path.meter.log,
        Input.STORED: path.updater.stored,
        Input.CLIPPED: path.updater.clipped,
    }
