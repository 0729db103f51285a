"""The exported solver under cocotbext-axi: every misuse, and a right answer after each."""

import numpy as np
import pytest

from fpgafit.boards.presets.solver import PRESETS
from fpgafit.export.configuration import Configuration
from fpgafit.export.solver import with_matrix
from fpgafit.golden.solver.registers import Status
from tests.export.recorder import Recorder
from tests.export.tools import BOARDS

ROWS = 7
A = np.vander(np.arange(ROWS), 2)


class Script(Recorder):
    def __init__(self, configuration):
        super().__init__(configuration)
        self.rng = np.random.default_rng(3)

    def b(self, rows=ROWS):
        return self.rng.integers(-(2**20), 2**20, rows)

    def good_job(self):
        (reply,) = self.send([self.b()], 1)
        assert len(reply) == A.shape[1] + 3
        self.expect_flags("done")

    def refused_frame(self, rows, *flags):
        self.label = flags[0]
        assert self.send([self.b(rows)], 1) == [[Status.REFUSED]]
        self.expect_flags(*flags, "done")


@pytest.mark.parametrize("board", BOARDS)
def test_each_misuse_is_flagged_and_the_next_job_is_right(board, tmp_path):
    image = with_matrix(PRESETS[board], A, "ab", max_sweeps=3).image
    script = Script(Configuration("solver", PRESETS[board]))
    script.refused_frame(ROWS, "not_loaded", "was_reset")
    script.load(image)
    script.good_job()
    for rows, flag in ((1, "short"), (ROWS - 1, "short"), (ROWS + 1, "long"), (600, "long")):
        script.refused_frame(rows, f"{flag}_frame")
        script.good_job()

    script.label = "unmapped"
    script.unmapped_accesses()
    script.expect_flags("refused")
    script.good_job()

    script.label = "write while busy"
    script.send([script.b()], 0)
    script.refused_while_busy(script.map.setting("rows", 3), script.map.fill("matrix", [12345]))
    script.send([], 1)
    script.expect_flags("refused", "done")
    script.good_job()

    script.label = "reset in mid-solve"
    script.send([script.b()], 0)
    script.reset_after(200)
    script.expect_flags("was_reset")
    script.refused_frame(ROWS, "not_loaded")
    script.load(image)
    script.good_job()

    script.label = "back to back"
    script.send([script.b(), script.b(2), script.b()], 3)
    script.replay(tmp_path)


@pytest.mark.parametrize("board", BOARDS)
def test_a_baked_matrix_works_from_every_reset(board, tmp_path):
    script = Script(with_matrix(PRESETS[board], A, "ab"))
    for cycles in (*range(8), 85, 333):
        script.send([script.b()], 0)
        script.reset_after(cycles)
        script.expect_flags("was_reset")
    script.good_job()
    script.replay(tmp_path)


@pytest.mark.regress
def test_the_up5k_netlist_gives_the_models_bits(tmp_path):
    script = Script(Configuration("solver", PRESETS["icebreaker"]))
    script.load(with_matrix(PRESETS["icebreaker"], A, "ab", max_sweeps=5).image)
    script.expect_flags("was_reset")
    script.good_job()
    script.replay(tmp_path, up5k=True)
