import json
import os
import sys

import pytest

from fpgafit.boards.flash import LOADER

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
def loader(tmp_path, monkeypatch):
    """Puts the stand-in first on the PATH, so that no test can write to a real board."""
    stand_in = StandIn(tmp_path / "stand-in")
    monkeypatch.setenv("PATH", f"{stand_in.folder}{os.pathsep}{os.environ['PATH']}")
    return stand_in
