from contextlib import closing

import pytest

from fpgafit.devices.golden import GoldenTransport
from fpgafit.hdl.bus.axi import AxiCore
from fpgafit.sim.compiled import CompiledCore
from fpgafit.sim.harness import BenchError, run_bench
from tests.bus.scenarios import MAP, SCENARIOS
from tests.bus.tiny import TinyCore, TinyDevice, TinyParams

IMAGE = [MAP.setting("rows", 77), MAP.setting("mode", trim=-9), MAP.fill("table", [-1, 5], 10)]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_golden(scenario):
    scenario(GoldenTransport(TinyDevice(TinyParams())))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_sim(scenario):
    with closing(CompiledCore("tests.bus.tiny:TinyCore", TinyParams())) as transport:
        scenario(transport)


def test_cocotb():
    run_bench(TinyCore(TinyParams()), "tests.bus.tiny_bench", tests="plain")


def test_an_image_can_be_baked_in():
    run_bench(TinyCore(TinyParams(), IMAGE), "tests.bus.tiny_bench", IMAGE, tests="baked")
    model = TinyDevice(TinyParams(), IMAGE)
    for address, words in IMAGE:
        assert model.read(address, len(words)).tolist() == words.tolist()


@pytest.mark.parametrize("tests", ["baked", "no such test"])
def test_a_bench_that_fails_or_is_empty_is_reported(tests):
    with pytest.raises(BenchError):
        run_bench(TinyCore(TinyParams()), "tests.bus.tiny_bench", IMAGE, tests=tests)


def test_axi():
    run_bench(AxiCore(TinyCore(TinyParams())), "tests.bus.axi_bench")
