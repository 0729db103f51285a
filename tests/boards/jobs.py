"""Jobs to run on any device. Each returns its result as bytes, for exact comparison.

They are here, and not beside the tests, because the simulator's process must import them.
"""

from functools import partial

import numpy as np

import fpgafit
from fpgafit.devices.serial import SerialTransport

RULES = ("simple", "steepest", "superlinear", "accelerated")
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float), np.array([0, 1, 1, 0])


def bits(result, *names):
    return {name: np.asarray(getattr(result, name)).tobytes() for name in names}


def solve(board, rows, columns, device, **options):
    rng = np.random.default_rng(rows)
    A = rng.normal(size=(rows, columns))
    b = A @ rng.normal(size=columns) + rng.uniform(-1, 1, rows)
    fit = fpgafit.solve(A, b, board=board, device=device, **options)
    history = ["history"] if options.get("trace") else []
    return {"status": fit.status, "sweeps": fit.sweeps} | bits(fit, "x", "lower_bound", *history)


def train(board, device, **options):
    net = fpgafit.train(*XOR, hidden=(2,), board=board, device=device, **options)
    weights = b"".join(layer.tobytes() for layer in net.weights)
    outputs = net.outputs(XOR[0]).tobytes()
    result = {"status": net.status, "steps": net.steps, "weights": weights, "outputs": outputs}
    return result | bits(net, "error", "history")


def in_turn(jobs, device):
    return [job(device=device) for job in jobs]


class _KeepsMatrix(SerialTransport):
    """Does not send a large block that is there already: that would be most of a simulation."""

    def __init__(self, port):
        super().__init__(port)
        self.loaded = {}

    def load(self, image):
        large = {at: words.tobytes() for at, words in image if len(words) >= 256}
        kept = {at for at, data in large.items() if self.loaded.get(at) == data}
        super().load([block for block in image if block.address not in kept])
        self.loaded |= large


def _through_serial(job, port):
    transport = _KeepsMatrix(port)
    result = job(device=transport)
    assert transport.link.retries == 0
    return result


def on_pins(chip, job):
    """What `job(device=...)` returns when the device is the serial port of `chip`."""
    return chip.run(partial(_through_serial, job))
