"""The exported trainer under cocotbext-axi: every misuse, and a right answer after each."""

import numpy as np
import pytest

import fpgafit
from fpgafit.boards.presets.trainer import PRESETS
from fpgafit.export.configuration import Configuration
from fpgafit.export.trainer import with_model
from fpgafit.golden.trainer.formats import ACTIVATION
from fpgafit.golden.trainer.scaling import scaling_words
from tests.export.recorder import Recorder
from tests.export.tools import BOARDS

WEIGHTS = 9  # Of a 2-2-1 network.


class Script(Recorder):
    def __init__(self, configuration):
        super().__init__(configuration)
        self.rng = np.random.default_rng(4)

    def inputs(self, count=2):
        return self.rng.integers(0, 1000, count).tolist()

    def set_up(self):
        self.set("layers", inputs=2, hidden1=2, outputs=1, labelled=1)
        self.load([self.map.fill("scaling", scaling_words([-3, -3], [4000, 4000]))])
        self.set("retain", 3)
        self.set("max_epochs", 2)
        self.set("report_every", 0)

    def weights(self):
        return self.do("read", self.map.windows["weights"].address, WEIGHTS)

    def learn(self):
        self.set("append", 1)
        self.send([[*self.inputs(), n % 2] for n in range(4)], 0)
        assert self.get("samples") == {"samples": 3}
        self.set("command", train=1)
        self.expect_flags("done")
        self.get("error")
        assert any(self.weights())
        self.set("append", 0)

    def predict(self):
        assert [len(reply) for reply in self.send([self.inputs(), self.inputs()], 2)] == [2, 2]
        self.expect_flags("done")


@pytest.mark.parametrize("board", BOARDS)
def test_each_misuse_is_flagged_and_the_next_job_is_right(board, tmp_path):
    script = Script(Configuration("trainer", PRESETS[board]))
    script.send([script.inputs()], 0)
    script.expect_flags("not_loaded", "was_reset")
    script.set_up()
    script.set("command", train=1)
    script.expect_flags("not_loaded")
    script.learn()
    script.predict()

    script.set("method", resume=1)
    for length, flag in ((1, "short_frame"), (3, "long_frame"), (300, "long_frame")):
        script.label = f"{flag} to predict from"
        script.send([script.inputs(length)], 0)
        script.expect_flags(flag)
        script.predict()
    script.set("append", 1)
    for frame, flag in (
        ([5, 6], "short_frame"),
        ([5, 6, 1, 1], "long_frame"),
        ([5, 6, 2], "bad_label"),
    ):
        script.label = f"{flag} to append"
        script.send([frame], 0)
        script.expect_flags(flag)
    script.set("command", train=1)
    script.expect_flags("done")
    script.weights()
    script.set("append", 0)

    script.label = "unmapped"
    script.unmapped_accesses()
    script.expect_flags("refused")
    script.predict()

    script.label = "write while busy"
    script.set("command", train=1)
    script.refused_while_busy(script.map.setting("retain", 1), script.map.fill("weights", [77]))
    script.expect_flags("refused", "done")
    script.predict()

    script.label = "reset in mid-training"
    script.set("command", train=1)
    script.reset_after(300)
    script.expect_flags("was_reset")
    script.send([script.inputs()], 0)
    script.expect_flags("not_loaded")
    script.set_up()
    script.learn()
    script.predict()
    script.replay(tmp_path)


@pytest.mark.parametrize("board", BOARDS)
def test_a_baked_model_learns_alone_and_converts_back(board, tmp_path):
    rng = np.random.default_rng(5)
    codes = rng.integers(1000, 3000, (12, 2))
    labels = (codes[:, 0] > codes[:, 1]).astype(int)
    factory = fpgafit.train(codes, labels, hidden=(2,), max_epochs=20, device="golden")

    def outputs(script):
        return np.array(script.send(codes[:3], 3))[:, :1] / ACTIVATION.one

    script = Script(with_model(PRESETS[board], factory.model))
    assert outputs(script).tolist() == factory.outputs(codes[:3]).tolist()
    script.do("wait", 60)
    script.set("retain", 4)
    script.set("max_epochs", 3)
    script.set("append", 1)
    script.send(np.c_[codes, 1 - labels][:6], 0)
    script.set("command", train=1)
    script.expect_flags("done", "was_reset")
    script.set("append", 0)

    factory.with_weights(script.weights()).save(tmp_path / "field.json")
    field = fpgafit.load_network(tmp_path / "field.json", device="golden")
    assert field.weights.tolist() != factory.weights.tolist()
    assert outputs(script).tolist() == field.outputs(codes[:3]).tolist()
    script.replay(tmp_path)


@pytest.mark.regress
def test_the_up5k_netlist_gives_the_models_bits(tmp_path):
    script = Script(Configuration("trainer", PRESETS["icebreaker"]))
    script.expect_flags("was_reset")
    script.set_up()
    script.learn()
    script.predict()
    script.replay(tmp_path, up5k=True)
