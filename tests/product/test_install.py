"""Installed in a clean environment, with no extras and no checkout, the product works."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = {"host": "fpgafit"} | {
    name: f"fpgafit/{name}" for name in ("boards", "golden", "hdl", "sim")
}
PIP = [sys.executable, "-m", "pip"]


def run(*command, cwd=None):
    ran = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of what gets packaged, so that building leaves nothing in the checkout."""
    folder = tmp_path / "source"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_wheel(source, tmp_path):
    files = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in PACKAGES.items()
        for path in (source / folder).rglob("*.*")
    }
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    assert files - set(zipfile.ZipFile(wheel).namelist()) == set()
    check_installation(wheel, source, tmp_path)


def test_git_url(source, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
        run(*git, *arguments)
    check_installation(f"git+{source.as_uri()}", source, tmp_path)


def check_installation(requirement, source, folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    run(*PIP, "--python", folder / "venv", "install", *options, requirement)
    shutil.rmtree(source)

    def fpgafit(arguments):
        return run(folder / "venv" / "bin" / "fpgafit", *arguments.split(), cwd=folder)

    (folder / "line.csv").write_text("a,b,y\n1,1,4\n2,3,7\n4,1,9\n")
    fit = json.loads(fpgafit("solve line.csv --no-intercept --json"))
    assert fit["objective"] == pytest.approx(5 / 7, rel=1e-3)
    assert fit["cycles"] > 0

    (folder / "xor.csv").write_text("a,b,y\n0,0,same\n0,1,differ\n1,0,differ\n1,1,same\n")
    fpgafit("train xor.csv --hidden 4 --goal-error 0.01 -o xor.json")
    lines = fpgafit("predict xor.json xor.csv").splitlines()[1:]
    assert [line.split(",")[0] for line in lines] == ["same", "differ", "differ", "same"]

    fpgafit("verilog --core solver --board icebreaker -o ip")
    assert "module fpgafit_solver" in (folder / "ip" / "fpgafit_solver.v").read_text()
