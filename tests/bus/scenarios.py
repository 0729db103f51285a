"""What every transport to the tiny core must do. Each is run on golden, sim and under cocotb."""

import numpy as np
import pytest

from fpgafit.devices import load, read_register
from fpgafit.devices.golden import GoldenTransport
from fpgafit.golden.device import BusError, IdleError
from fpgafit.golden.registers import as_words
from tests.bus.tiny import TinyDevice, TinyParams, register_map

MAP = register_map(TinyParams())


def outcome(action, *arguments):
    try:
        return np.ravel(action(*arguments)).tolist()
    except BusError as error:
        return f"refused at {error.address}"


def random_accesses_match_the_model(transport):
    model = GoldenTransport(TinyDevice(TinyParams()))
    rng = np.random.default_rng(7)
    timing = {MAP.registers["stall"].address}
    refused = 0
    for _ in range(600):
        address = 4 * int(rng.integers(0, 2**MAP.address_width // 4 + 2))
        if rng.random() < 0.5:
            calls = [(t.read, address, 1 + address % 3) for t in (transport, model)]
        elif address in timing:
            continue
        else:
            word = as_words(rng.integers(0, 2 ** rng.choice([2, 7, 9, 10, 32])))
            calls = [(t.write, address, word) for t in (transport, model)]
        got, expected = (outcome(*call) for call in calls)
        assert got == expected, hex(address)
        refused += isinstance(got, str)
    assert 100 < refused < 500


def limits_are_exact(transport):
    rows, mode = MAP.registers["rows"], MAP.registers["mode"]
    cases = [
        (rows, word, 3 <= word <= 300) for word in (0, 2, 3, 300, 301, 511, 512 + 3, 2**31 + 3)
    ]
    cases += [
        (mode, mode.encode({"colour": colour, "trim": trim}), colour < 3 and -9 <= trim <= 6)
        for colour in range(4)
        for trim in range(-16, 16)
    ]
    for register, word, legal in cases:
        before = transport.read(register.address, 1)[0]
        result = outcome(transport.write, register.address, as_words(word))
        assert isinstance(result, str) != legal
        assert transport.read(register.address, 1)[0] == (word if legal else before)


def a_busy_core_is_guarded_until_aborted(transport):
    load(transport, [MAP.setting("delay", 2**24 - 1), MAP.setting("stall", 1)])
    for block in (MAP.setting("offset", 1), MAP.fill("table", [1]), MAP.setting("stall", 1)):
        with pytest.raises(BusError):
            transport.write(*block)
    with pytest.raises(BusError):
        transport.read(MAP.windows["table"].address, 1)
    transport.write(*MAP.setting("mode", colour=2))
    status = read_register(transport, MAP, "status")
    assert (status["busy"], status["refused"], status["was_reset"]) == (1, 1, 1)
    transport.write(*MAP.setting("control", abort=1, clear=1))
    assert not any(read_register(transport, MAP, "status").values())
    assert read_register(transport, MAP, "offset") == {"offset": 0}


def frames_come_back_in_order(transport):
    load(transport, [MAP.setting("offset", 2**32 - 1), MAP.setting("delay", 9000)])
    assert transport.exchange([as_words([1])], 1)[0].tolist() == [2**32]
    load(transport, [MAP.setting("delay", 3)])
    frames = [as_words(np.arange(n) * 1000) for n in (1, 5, 2, 40)]
    replies = transport.exchange(frames, 4)
    assert [r.tolist() for r in replies] == [[w + 2**32 - 1 for w in f.tolist()] for f in frames]
    assert transport.exchange([], 0) == []
    assert read_register(transport, MAP, "frames") == {"frames": 5}


def waiting_ends_with_the_job(transport):
    load(transport, [MAP.setting("delay", 700), MAP.setting("stall", 1)])
    assert transport.wait(60)
    assert not read_register(transport, MAP, "status")["busy"]


def a_missing_reply_is_an_error_not_a_hang(transport):
    with pytest.raises(IdleError):
        transport.exchange([as_words([1])], 2)


SCENARIOS = [
    random_accesses_match_the_model,
    limits_are_exact,
    a_busy_core_is_guarded_until_aborted,
    frames_come_back_in_order,
    waiting_ends_with_the_job,
    a_missing_reply_is_an_error_not_a_hang,
]
