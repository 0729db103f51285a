"""The entry point: start-up, exit statuses and optional packages."""

import subprocess
import sys

import pytest

from fpgafit import DeviceError
from fpgafit.cli.main import COMMANDS


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fpgafit", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "solve" in ran.stdout
    assert "argparse" in ran.stderr
    assert "numpy" not in ran.stderr
    assert "amaranth" not in ran.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    ran = cli(command, "--help")
    assert ran.status == 0
    assert ran.out.startswith(f"usage: fpgafit {command}")


def test_output_survives_an_ascii_locale(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "fpgafit", "train", "--help"]
    assert "β" in subprocess.check_output(command, encoding="utf-8")


def test_version(cli):
    assert cli("--version").out[0].isdigit()


@pytest.mark.parametrize("arguments", [[], ["fit"], ["solve"], ["solve", "f", "--norm", "l3"]])
def test_bad_usage(cli, arguments):
    assert cli(*arguments).status == 2


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (DeviceError("no reply"), 3, "no reply"),
        (PermissionError(13, "Permission denied", "out.png"), 2, "out.png: Permission denied"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_failures_become_one_line(cli, monkeypatch, error, status, message):
    def fail(args):
        raise error

    monkeypatch.setattr("fpgafit.cli.solve.run", fail)
    assert cli("solve", "f") == (status, "", f"fpgafit: {message}\n")


def test_missing_extra_names_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    ran = cli("solve", "f", "--plot", "fit.png")
    assert ran.status == 3
    assert "pip install 'fpgafit[plot]'" in ran.err
