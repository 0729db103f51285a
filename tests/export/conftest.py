from functools import cache

import pytest

from fpgafit.cli.main import main


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The folder that `fpgafit verilog` writes for a core and a board."""

    @cache
    def export(core, board="icebreaker"):
        folder = tmp_path_factory.mktemp(f"{core}-{board}")
        assert main(["verilog", "--core", core, "--board", board, "-o", str(folder)]) == 0
        return folder

    return export
