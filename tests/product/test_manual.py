"""The commands and Python in the README and the first pages of the manual really run."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fpgafit.cli.main import COMMANDS, build_parser

ROOT = Path(__file__).parents[2]
RUN_PAGES = ["README.md", "docs/getting-started.md", "docs/python.md"]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
NEEDS_BOARD = re.compile(r"fpgafit (build|flash|doctor|virtual)|/dev/")


def blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh|bash|console")).replace("\\\n", "").splitlines()
    words = [line.removeprefix("$ ") for line in lines]
    return [shlex.split(line, comments=True) for line in words if re.match(r"fpgafit |make ", line)]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """An empty working folder in which the checkout's files can be read."""
    for name in ("examples", "Makefile", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)


def make(*arguments):
    """Run make on the environment that runs the tests, as it stands."""
    installed = [
        f"--old-file={sys.prefix}/.has-{extra}" for extra in ("plot", "dev", "fpga", "bench")
    ]
    command = ["make", f"VENV={sys.prefix}", *installed, *arguments]
    ran = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"MAKEFLAGS": ""}
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_make_demo(clone):
    printed = make("demo")
    for expected in ("converged", "volts^5", "worst error", "proven gap", "cycles"):
        assert expected in printed
    assert Path("build/demo.png").exists()


@pytest.mark.parametrize("page", RUN_PAGES)
def test_page_runs(page, clone, cli):
    """What needs a board, or is itself a test run, is only checked for its spelling."""
    assert commands(page) or blocks(page, "python")
    for program, *arguments in commands(page):
        if program == "make":
            make("--dry-run", *arguments)
        elif NEEDS_BOARD.search(" ".join([program, *arguments])):
            build_parser(arguments[0]).parse_args(arguments)
        else:
            ran = cli(*arguments)
            assert ran.status == 0, (arguments, ran.err)
    exec("".join(blocks(page, "python")), {})


@pytest.mark.parametrize("command", COMMANDS)
def test_reference_names_every_option(command, cli):
    manual = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("cli.md", "files.md"))
    options = set(re.findall(r"^ +(?:-\w[^,]*, )?(--[\w-]+)", cli(command, "--help").out, re.M))
    assert options - set(re.findall(r"--[\w-]+", manual)) == set()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / page).read_text("utf-8"))
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []
