"""Runs the programs that read exported files."""

import os
import subprocess
import sysconfig

import pytest

CORES = ("solver", "trainer")
BOARDS = (
    "icebreaker",
    *(pytest.param(board, marks=pytest.mark.regress) for board in ("ulx3s-25f", "ulx3s-85f")),
)


def run(*command, folder=None, **variables):
    """What a command prints. It must succeed; this environment's scripts come first on its PATH."""
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    result = subprocess.run(
        [str(part) for part in command],
        cwd=folder,
        env=os.environ | {"PATH": path} | variables,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout
