"""Writes scripts for the AXI replay bench, with the golden device's answers."""

from fpgafit.boards import cores
from fpgafit.devices.golden import GoldenTransport
from fpgafit.export.bundle import write_files
from fpgafit.golden.registers import as_words
from fpgafit.sim.harness import Sources, run_bench
from fpgafit.sim.script import REFUSED, Step, perform

LAST_WORD_MASK = 2**32 - 1


class Recorder:
    def __init__(self, configuration):
        self.configuration, self.map = configuration, configuration.registers
        self.steps, self.label = [], "from reset"
        self._power_up()

    def _power_up(self):
        chosen = self.configuration
        self.model = GoldenTransport(cores.golden_device(chosen.core, chosen.params, chosen.image))

    def do(self, action, *arguments):
        answer = perform(self.model, action, arguments, LAST_WORD_MASK)
        self.steps.append(Step(action, arguments, answer, self.label))
        return answer

    def load(self, image):
        for block in image:
            assert self.do("write", *block) is None

    def set(self, name, *value, **fields):
        self.load([self.map.setting(name, *value, **fields)])

    def get(self, name):
        register = self.map.registers[name]
        return register.decode(self.do("read", register.address, 1)[0])

    def send(self, frames, replies):
        return self.do("exchange", [as_words(frame) for frame in frames], replies)

    def expect_flags(self, *names):
        """Check the status and the interrupt of an idle core, then clear the flags."""
        self.do("wait", 60)
        assert {name for name, bit in self.get("status").items() if bit} == set(names)
        self.set("interrupt_enable", **{names[0]: 1})
        self.steps.append(Step("irq", (), 1, self.label))
        self.set("control", clear=1)
        self.steps.append(Step("irq", (), 0, self.label))

    def refused_while_busy(self, *blocks):
        """The model may have finished its job already, so it is told the answer."""
        self.steps += [Step("write", block, REFUSED, self.label) for block in blocks]
        self.model.device["status.refused"] = 1

    def unmapped_accesses(self):
        hole = next(a for a in range(0, 2**self.map.address_width, 4) if not self.map.find(a))
        assert self.do("read", hole, 1) == REFUSED
        assert self.do("write", hole, as_words(0)) == REFUSED
        assert self.do("write", self.map.registers["status"].address, as_words(0)) == REFUSED

    def reset_after(self, cycles):
        self.steps.append(Step("reset", (cycles,), None, self.label))
        self._power_up()

    def replay(self, folder):
        verilog, *_ = write_files(self.configuration, folder)
        design = Sources(self.configuration.name, [verilog])
        run_bench(design, "fpgafit.sim.benches.axi_replay", (self.steps, LAST_WORD_MASK))
