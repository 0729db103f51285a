"""Unbounded proofs, by induction, of the rules in rules.py."""

import pytest
from amaranth.hdl import Assert

from fpgafit.boards import cores
from fpgafit.hdl.bus.axi import AxiCore
from fpgafit.hdl.solver.egress import Egress
from tests.bus.rules import AnyCore, Rules, holds, run_sby
from tests.bus.tiny import TinyParams, register_map


def test_the_rules_hold_for_every_kind_of_register(tmp_path):
    assert run_sby(Rules(AnyCore(register_map(TinyParams()))), tmp_path) == "PASS"


@pytest.mark.parametrize("core", ["solver", "trainer"])
@pytest.mark.parametrize(
    "board",
    [
        "icebreaker",
        *(pytest.param(b, marks=pytest.mark.regress) for b in ("ulx3s-25f", "ulx3s-85f")),
    ],
)
def test_the_rules_hold_for_each_cores_map(core, board, tmp_path):
    registers = cores.register_map(core, cores.presets(core)[board])
    assert run_sby(Rules(AnyCore(registers)), tmp_path) == "PASS"


def test_the_assumptions_allow_every_response(tmp_path):
    assert run_sby(Rules(AnyCore(register_map(TinyParams()))), tmp_path, "cover") == "PASS"


def test_a_wrapper_that_drops_a_response_is_refuted(tmp_path):
    class Impatient(AxiCore):
        def elaborate(self, platform):
            m = super().elaborate(platform)
            with m.If(self.s_axil_bvalid):
                m.d.sync += self.s_axil_bvalid.eq(0)
            return m

    design = Rules(AnyCore(register_map(TinyParams())), Impatient)
    assert run_sby(design, tmp_path) == "FAIL"


@pytest.mark.parametrize("board", ["icebreaker", "ulx3s-85f"])
def test_the_solvers_reply_holds_until_taken(board, tmp_path):
    class Watched(Egress):
        def elaborate(self, platform):
            m = super().elaborate(platform)
            m.d.comb += Assert(holds(m, self.o.valid, self.o.ready, self.o.payload))
            return m

    assert run_sby(Watched(cores.presets("solver")[board]), tmp_path, depth=3) == "PASS"
