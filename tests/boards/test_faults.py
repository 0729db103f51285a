"""Seeded faults on the cable: each ends in the right answer or a clear error."""

import os
import random
from collections import Counter

import pytest

from fpgafit.devices import read_register
from fpgafit.devices.serial import SerialTransport
from fpgafit.devices.serial.link import ATTEMPTS
from fpgafit.golden.errors import DeviceError
from fpgafit.golden.protocol import BITS_PER_BYTE, ESCAPE, FLAG
from fpgafit.golden.registers import as_words
from tests.boards.rig import MAP, DirectPort, run_job, tiny_board

SEED = int(os.environ.get("SEED") or 1)
FAULTS = ("drop", "flip", "extra", "reset")
PATIENCE = 6000


def damage(data, kind, rng):
    at = rng.choice([0, len(data) - 1, *(rng.randrange(len(data)) for _ in range(4))])
    replacement = {
        "drop": [],
        "flip": [data[at] ^ 1 << rng.randrange(8)],
        "extra": [rng.choice([FLAG, ESCAPE, 0, rng.randrange(256)]), data[at]],
    }
    return data[:at] + bytes(replacement[kind]) + data[at + 1 :]


class FaultyPort(DirectPort):
    """`plan` maps the number of a request to the fault that hits it or its reply."""

    def __init__(self, board, rng, plan, patience=PATIENCE):
        super().__init__(board, patience)
        self.rng, self.plan = rng, dict(plan)
        self.arrived = b""

    def send(self, data):
        kind, direction = self.plan.pop(self.requests, (None, None))
        if kind is None:
            super().send(data)
        elif kind == "reset":
            super().send(data)
            if direction == "request":
                self.board.run(self.rng.randrange(1, len(data) * BITS_PER_BYTE * 8))
            else:
                while not self.arrived:
                    self.arrived = self.board.run(64)
                self.arrived += self.board.run(self.rng.randrange(1, 600))
            self.arrived += self.board.reset()
        elif direction == "request":
            super().send(damage(data, kind, self.rng))
        else:
            super().send(data)
            self.arrived = damage(b"".join(iter(super().receive, b"")), kind, self.rng)

    def receive(self):
        arrived, self.arrived = self.arrived, b""
        return arrived or super().receive()


def test_a_thousand_faults_give_no_wrong_answer_and_no_hang():
    board, rng, endings = tiny_board(), random.Random(SEED), Counter()
    for trial in range(1000):
        kind, direction = FAULTS[trial % 4], rng.choice(["request", "reply"])
        port = FaultyPort(board, rng, {rng.randrange(5): (kind, direction)})
        try:
            endings[kind, "retried" if run_job(port, rng) else "unharmed"] += 1
        except DeviceError as error:
            assert kind == "reset" and "was reset" in str(error)
            endings[kind, "reported"] += 1
        assert not port.plan, "the fault never happened"
        assert port.requests <= 6
    print(sorted(endings.items()))
    assert all(endings[kind, "retried"] > 150 for kind in ("drop", "flip", "extra"))
    assert endings["reset", "reported"] > 150


def test_a_line_that_damages_a_third_of_all_packets_still_gives_no_wrong_answer():
    board, rng, finished = tiny_board(), random.Random(SEED), 0
    for _ in range(100):
        hit = [n for n in range(5 * ATTEMPTS) if rng.random() < 1 / 3]
        plan = {n: (rng.choice(FAULTS[:3]), rng.choice(["request", "reply"])) for n in hit}
        try:
            run_job(FaultyPort(board, rng, plan), rng)
            finished += 1
        except DeviceError as error:
            assert "answer" in str(error)
    assert finished > 90


def test_a_host_that_gives_up_too_soon_runs_nothing_twice():
    port = DirectPort(tiny_board(), patience=PATIENCE)
    transport = SerialTransport(port)
    for count in range(1, 41):
        transport.write(*MAP.setting("delay", PATIENCE + 311 * count))
        assert transport.exchange([as_words([count])], 1)[0].tolist() == [count]
        assert read_register(transport, MAP, "frames") == {"frames": count}
    assert transport.link.retries >= 40


def test_a_dead_line_is_an_error_from_then_on():
    port = DirectPort(tiny_board())
    transport = SerialTransport(port)
    port.receive = lambda: b""
    for _ in range(2):
        with pytest.raises(DeviceError, match="stopped answering"):
            transport.read(0, 1)
    assert port.requests == 1 + ATTEMPTS


class Interrupting(DirectPort):
    """Ctrl-C strikes during request number `fatal`, with a random part of it sent."""

    def __init__(self, board, rng, fatal):
        super().__init__(board)
        self.rng, self.fatal = rng, fatal

    def send(self, data):
        if self.requests != self.fatal:
            return super().send(data)
        super().send(data[: self.rng.choice([len(data), self.rng.randrange(len(data))])])
        raise KeyboardInterrupt


def test_the_run_after_ctrl_c_works():
    board, rng = tiny_board(), random.Random(SEED)
    for trial in range(100):
        with pytest.raises(KeyboardInterrupt):
            run_job(Interrupting(board, rng, fatal=trial % 5), rng)
        run_job(DirectPort(board, PATIENCE), rng)


def test_an_abandoned_job_does_not_hold_up_the_next_run():
    board, rng = tiny_board(), random.Random(SEED)
    transport = SerialTransport(Interrupting(board, rng, fatal=3))
    transport.write(*MAP.setting("delay", 2**24 - 1))
    with pytest.raises(KeyboardInterrupt):
        transport.exchange([as_words([1, 2])], 1)
    with pytest.raises(DeviceError, match="cut short"):
        transport.exchange([as_words([3])], 1)
    run_job(DirectPort(board), rng)
    assert board.cycles < 2**20
