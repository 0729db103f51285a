"""The command line, through pyserial, against the virtual iCEBreaker."""

import json
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from fpgafit.boards.catalogue import BOARDS
from fpgafit.boards.design import Design
from fpgafit.devices.serial import SerialTransport
from fpgafit.sim.virtual import SimulatedBoard, VirtualBoard
from tests.boards import jobs
from tests.boards.rig import DirectPort

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
EVERY_BOARD = [
    b if b == "icebreaker" else pytest.param(b, marks=pytest.mark.regress) for b in BOARDS
]
FPGAFIT = [sys.executable, "-m", "fpgafit"]
SOLVE = ["solve", EXAMPLES / "thermistor.csv", "--degree", 3, "--json"]
TRAIN = ["train", EXAMPLES / "parts.csv", "--hidden", 3, "--max-epochs", 4, "--json"]


def virtual(core, board="icebreaker"):
    return VirtualBoard(SimulatedBoard.of(Design(BOARDS[board], core)))


def untimed(printed):
    return {key: value for key, value in json.loads(printed).items() if key != "cycles"}


def on_golden(cli, command, board="icebreaker"):
    return untimed(cli(*command, "--device", "golden", "--board", board).out)


@pytest.mark.parametrize("board", EVERY_BOARD)
class TestSameBitsAsGolden:
    @pytest.mark.parametrize("norm", ["linf", "l1", "l2"])
    def test_solve(self, cli, board, norm):
        with virtual("solver", board) as port:
            ran = cli(*SOLVE, "--norm", norm, "--device", port.path)
        assert ran.status == 0, ran.err
        assert untimed(ran.out) == on_golden(cli, [*SOLVE, "--norm", norm], board)

    def test_train_and_predict(self, cli, board, tmp_path):
        def train_and_predict(*device):
            model = tmp_path / "model.json"
            trained = untimed(cli(*TRAIN, "-o", model, *device).out)
            return trained, cli("predict", model, EXAMPLES / "parts.csv", *device).out

        with virtual("trainer", board) as port:
            result = train_and_predict("--device", port.path)
        assert result == train_and_predict("--device", "golden", "--board", board)
        assert result[0]["steps"] and result[1]


def test_one_command_plots_the_falling_energy(cli, tmp_path):
    euler = [*SOLVE, "--degree", 1, "--method", "euler", "--max-sweeps", 300, "--trace"]
    inner = [*FPGAFIT, *euler, "--plot", tmp_path / "energy.png", "--device", "{port}"]
    outer = [*FPGAFIT, "virtual", "--board", "icebreaker", "--core", "solver", "--", *inner]
    ran = subprocess.run(list(map(str, outer)), capture_output=True, text=True)
    result = untimed(ran.stdout)
    assert result == on_golden(cli, euler)
    energy = result["history"]["energy"]
    assert energy[-1] < energy[len(energy) // 2] < energy[0]
    assert (tmp_path / "energy.png").read_bytes().startswith(b"\x89PNG")


def test_one_command_reproduces_a_row_of_the_paper_s_table():
    row = [
        "-m",
        "bench.paper",
        "--problem",
        "xor",
        "--goal",
        "0.1",
        "--rule",
        "superlinear",
        "--seeds",
        "3",
    ]
    board = [*FPGAFIT, "virtual", "--board", "icebreaker", "--core", "trainer", "--"]
    on_board = [*board, sys.executable, *row, "--device", "{port}"]
    tables = [
        subprocess.check_output(command, cwd=ROOT, text=True)
        for command in (on_board, [sys.executable, *row, "--board", "icebreaker"])
    ]
    assert tables[0] == tables[1]
    assert re.search(r"superlinear \| 0.1 \| 2,000 \| \d+ \(\d+%\)", tables[0])


def test_the_wrong_core_or_preset_is_named(cli):
    with virtual("solver") as port:
        ran = cli(*TRAIN, "--device", port.path)
        assert ran.status == 3 and "fpgafit flash --core trainer" in ran.err
        ran = cli(*SOLVE, "--device", port.path, "--board", "ulx3s-85f")
        assert ran.status == 3 and "holds the icebreaker solver" in ran.err


def test_a_board_left_running_answers_doctor_until_ctrl_c(cli):
    command = [*FPGAFIT, "virtual", "--board", "icebreaker", "--core", "solver"]
    # A shell's background job ignores Ctrl-C, and so would its children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            ran = cli("doctor", "--device", process.stdout.readline().strip())
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert "icebreaker" in ran.out and "256 rows, 8 columns" in ran.out


class Impatient(DirectPort):
    """Ctrl-C strikes `cycles` after the seventh request, by when a long job is under way."""

    def __init__(self, board, cycles):
        super().__init__(board)
        self.cycles = cycles

    def send(self, data):
        if self.requests == 7:
            self.board.run(self.cycles)
            raise KeyboardInterrupt
        super().send(data)


@pytest.mark.parametrize("board", EVERY_BOARD)
@pytest.mark.parametrize("core", ["solver", "trainer"])
def test_a_run_that_resets_a_working_core_is_right(core, board):
    if core == "solver":
        short = partial(jobs.solve, board, 16, 2)
        long = partial(short, method="euler", max_sweeps=10**6, stop_decrease=0)
    else:
        short = partial(jobs.train, board, max_epochs=4)
        long = partial(short, rule="simple", goal_error=1e-9, max_epochs=60_000)
    simulated, expected = SimulatedBoard.of(Design(BOARDS[board], core)), short(device="golden")
    for cycles in (1, 38, 411):
        with pytest.raises(KeyboardInterrupt):
            long(device=SerialTransport(Impatient(simulated, cycles)))
        assert short(device=SerialTransport(DirectPort(simulated))) == expected
