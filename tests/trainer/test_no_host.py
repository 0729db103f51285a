"""The core on its own, on both devices: raw inputs, the ring of samples, faults and aborts."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import fpgafit
from fpgafit.boards.presets.trainer import PRESETS
from fpgafit.devices import load, open_device, read_register
from fpgafit.golden.device import BusError
from fpgafit.golden.registers import as_words
from fpgafit.golden.trainer.formats import error_value
from fpgafit.golden.trainer.recipe import Outcome
from fpgafit.golden.trainer.registers import register_map
from fpgafit.golden.trainer.scaling import scaling_words
from fpgafit.trainer.image import raw_image
from fpgafit.trainer.units import Scale
from tests.trainer.jobs import blobs

PARAMS = PRESETS["icebreaker"]
MAP = register_map(PARAMS)


class Core:
    def __init__(self, transport):
        self.transport = transport

    def set(self, name, value=None, **fields):
        load(self.transport, [MAP.setting(name, value, **fields)])

    def get(self, name):
        return read_register(self.transport, MAP, name)[name]

    def send(self, frames, replies=0):
        answers = self.transport.exchange([as_words(frame) for frame in frames], replies)
        return [answer.astype(np.int32).tolist() for answer in answers]

    def train(self):
        self.set("command", train=1)
        assert self.transport.wait(60)

    def flags(self):
        assert self.transport.wait(60)
        status = read_register(self.transport, MAP, "status")
        self.set("control", clear=1)
        return {name for name, value in status.items() if value} - {"was_reset", "done"}

    def weights(self, net):
        return self.transport.read(MAP.windows["weights"].address, len(net.weights))


@pytest.fixture(params=["golden", "sim"])
def core(request):
    with closing(open_device(request.param, "trainer", PARAMS)) as transport:
        yield Core(transport)


def sensor(samples, inputs=3):
    """Whole-number codes of very different sizes, a network for them, and labelled frames."""
    job = blobs(np.random.default_rng(0), samples, inputs)
    X = np.rint(job["X"] * np.resize([0.4, 300, 1e6], inputs) + np.resize([5, -9e4, 8e6], inputs))
    net = fpgafit.train(X[:30], job["y"][:30], 3, max_epochs=3, device="golden")
    return net, X, job["y"], np.column_stack([X, job["y"]]).astype(np.int64)


def test_the_core_scales_raw_codes_as_the_host_does(core):
    net, X, _, frames = sensor(30)
    load(core.transport, raw_image(PARAMS, net.model))
    answers = np.array(core.send(frames[:, :-1], len(X)))
    assert np.array_equal(answers[:, :-1] / 4096, net.outputs(X))
    assert np.array_equal(answers[:, -1], net.predict(X))
    assert core.flags() == set()

    extreme = [[2**31 - 1, -(2**31), 2**31 - 1]]
    assert np.array_equal(np.array(core.send(extreme, 1))[:, :-1] / 4096, net.outputs(extreme))
    assert core.flags() == {"clipped"}


def test_every_shift_and_offset_is_exact(core):
    rng = np.random.default_rng(0)
    net, *_ = sensor(30, inputs=1)
    net = replace(net, model=replace(net.model, input_scales=(Scale(),)))
    load(core.transport, raw_image(PARAMS, net.model))
    for shift in range(-16, 16):
        raw = int(rng.integers(-(2 ** min(25 + shift, 31)), 2 ** min(25 + shift, 31)))
        word = int(rng.integers(-8000, 8000))
        offset = (raw << 16 >> shift + 16) - word
        load(core.transport, [MAP.fill("scaling", scaling_words([shift], [offset]))])
        assert core.send([[raw]], 1)[0][:-1] == (4096 * net.outputs([[word / 4096]])[0]).tolist()
        assert core.flags() == set()


@pytest.mark.parametrize(
    ("inputs", "sent", "retain"), [(3, 50, 21), (3, 1100, 1023), (31, 700, 1023)]
)
def test_the_newest_samples_replace_the_oldest(core, inputs, sent, retain):
    net, X, y, frames = sensor(sent, inputs)
    kept = min(retain, PARAMS.capacity(net.model.topology))
    load(core.transport, raw_image(PARAMS, net.model))
    for name, value in (("retain", retain), ("append", 1), ("max_epochs", 1), ("batch_size", 1023)):
        core.set(name, value)
    core.send(frames)
    assert core.get("samples") == kept < sent

    wrong = frames[0] + 1
    core.send([wrong[:-1], [*wrong, 0], [*wrong[:-1], 3], [*wrong[:-1], -1]])
    assert core.flags() - {"clipped"} == {"short_frame", "long_frame", "bad_label"}
    core.train()
    expected = fpgafit.train(
        X[-kept:], y[-kept:], init=net, max_epochs=1, batch_size=kept, device="golden"
    )
    assert error_value(core.get("error")) == expected.error
    assert np.array_equal(net.with_weights(core.weights(net)).weights, expected.weights)


def test_mini_batches_follow_the_ring_round():
    net, _, _, frames = sensor(1100)
    found = []
    for device in ("golden", "sim"):
        with closing(open_device(device, "trainer", PARAMS)) as transport:
            core = Core(transport)
            load(transport, raw_image(PARAMS, net.model))
            for name, value in (
                ("retain", 101),
                ("append", 1),
                ("max_epochs", 2),
                ("batch_size", 7),
            ):
                core.set(name, value)
            core.send(frames[:1080])
            core.train()
            found.append(core.weights(net).tolist())
    assert found[0] == found[1] != as_words(net.model.words).tolist()


def test_nothing_runs_before_it_is_loaded(core):
    core.send([[1, 2]])
    assert core.flags() == {"not_loaded"}
    core.set("layers", inputs=31, hidden1=31, outputs=1, labelled=1)
    core.send([[0] * 31])
    assert core.flags() == {"not_loaded"}
    core.train()
    assert core.flags() == {"not_loaded"}
    core.set("append", 1)
    core.send([[0] * 32])
    core.train()
    assert core.flags() == {"too_large"}
    core.set("method", resume=1)
    core.train()
    assert core.flags() == {"not_loaded"}


def test_an_abort_leaves_the_best_weights(core):
    net, X, y, frames = sensor(12)
    load(core.transport, raw_image(PARAMS, net.model))
    for name, value in (("append", 1), ("goal", 1), ("max_epochs", 10**6), ("report_every", 2)):
        core.set(name, value)
    core.send(frames)
    core.set("command", train=1)
    assert core.send([], 1)[0][-1] == Outcome.RUNNING
    with pytest.raises(BusError):
        core.set("max_epochs", 5)
    core.set("control", abort=1)
    while (outcome := core.send([], 1)[0][-1]) == Outcome.RUNNING:
        pass
    assert (outcome, core.flags()) == (Outcome.ABORTED, {"refused"})
    expected = fpgafit.train(
        X, y, init=net, goal_error=1e-30, max_epochs=core.get("epochs"), device="golden"
    )
    assert np.array_equal(net.with_weights(core.weights(net)).weights, expected.weights)
