import re

import pytest


def test_everything_but_a_board_is_present(cli, loader, plug_in):
    ran = cli("doctor")
    assert ran.status == 0 and "missing" not in ran.out and "none found" in ran.out


def test_each_missing_tool_comes_with_its_install_command(cli, plug_in, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("fpgafit.golden.errors.find_spec", lambda module: None)
    out = cli("doctor").out
    assert re.search(r"flashing +missing .*apt install openfpgaloader", out)
    assert re.search(r"ECP5 builds +missing .*pip install 'fpgafit\[fpga\]'", out)


def test_boards_are_recognised_by_their_usb_bridge(cli, plug_in):
    plug_in("ttyUSB0", 0x6010, "1-2:1.0")
    plug_in("ttyUSB1", 0x6010, "1-2:1.1")
    plug_in("ttyUSB2", 0x6015, "1-3")
    plug_in("ttyUSB3", 0x6001, "1-4")
    out = cli("doctor").out
    assert re.search(r"ttyUSB0 +could be icebreaker +the programming channel", out)
    assert re.search(r"ttyUSB1 +could be icebreaker +ok", out)
    assert re.search(r"ttyUSB2 +could be ulx3s-25f or ulx3s-85f +ok", out)
    assert "ttyUSB3" not in out


@pytest.mark.parametrize(("locked", "advice"), [("ttyUSB0", "dialout"), ("007", "udev rules")])
def test_a_missing_permission_is_explained(cli, plug_in, monkeypatch, locked, advice):
    plug_in("ttyUSB0", 0x6015, "1-3")
    monkeypatch.setattr("os.access", lambda path, mode: not str(path).endswith(locked))
    assert advice in cli("doctor").out
