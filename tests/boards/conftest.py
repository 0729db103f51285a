import json
import os
import sys

import pytest
from serial.tools.list_ports_common import ListPortInfo

from fpgafit.boards.flash import LOADER
from fpgafit.cli import doctor
from fpgafit.devices.serial import discovery

STAND_IN = """#!{python}
import json, shutil, sys
from pathlib import Path
folder = Path(__file__).parent
(folder / "arguments.json").write_text(json.dumps(sys.argv[1:]))
shutil.copyfile(sys.argv[-1], folder / "written")
printed, status = json.loads((folder / "script.json").read_text())
print(printed, file=sys.stderr)
sys.exit(status)
"""


class StandIn:
    """A program named openFPGALoader that records what it is given."""

    def __init__(self, folder):
        self.folder, self.written = folder, folder / "written"
        folder.mkdir()
        (folder / LOADER).write_text(STAND_IN.format(python=sys.executable))
        (folder / LOADER).chmod(0o755)
        self.will("Done", 0)

    def will(self, printed, status):
        (self.folder / "script.json").write_text(json.dumps([printed, status]))

    @property
    def arguments(self):
        return json.loads((self.folder / "arguments.json").read_text())


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Adds a made-up USB serial port to an otherwise empty machine."""
    ports = []
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)
    monkeypatch.setattr(discovery, "RETURN_SECONDS", 0)
    monkeypatch.setattr(doctor, "USB_DEVICES", tmp_path)
    for name, text in {"busnum": "1\n", "devnum": "7\n", "001/007": ""}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def add(name, product, location):
        (tmp_path / name).touch()
        port = ListPortInfo(str(tmp_path / name))
        port.vid, port.pid, port.location, port.usb_device_path = 0x403, product, location, tmp_path
        ports.append(port)

    return add


@pytest.fixture
def loader(tmp_path, monkeypatch, plug_in):
    """Puts the stand-in first on the PATH, so that no test can write to a real board."""
    stand_in = StandIn(tmp_path / "stand-in")
    monkeypatch.setenv("PATH", f"{stand_in.folder}{os.pathsep}{os.environ['PATH']}")
    return stand_in
