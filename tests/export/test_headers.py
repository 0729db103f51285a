"""The C header and array, and the manual's register tables."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fpgafit.boards import cores
from fpgafit.devices import open_device
from fpgafit.export.comments import comment
from fpgafit.export.solver import with_matrix
from fpgafit.export.tables import manual_pages
from fpgafit.golden.registers import CONFIGURATION, as_words
from fpgafit.golden.solver.registers import Status
from tests.export.tools import CORES, run

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")

# Stands in for the core with plain memory, loads an array, and prints what was written where.
FIRMWARE = r"""
#include <stdio.h>
#include "fpgafit_solver.h"
#include "ramp.h"

static uint32_t core[1 << (FPGAFIT_SOLVER_ADDRESS_BITS - 2)];

int main(void)
{
    size_t n;
    printf("%d\n", fpgafit_solver_load(core, ramp));
    core[FPGAFIT_SOLVER_CONFIGURATION / 4] = FPGAFIT_SOLVER_CONFIGURATION_VALUE;
    core[FPGAFIT_SOLVER_STATUS / 4] = FPGAFIT_SOLVER_STATUS_BUSY_MASK;
    printf("%d\n", fpgafit_solver_load(core, ramp));
    core[FPGAFIT_SOLVER_STATUS / 4] = 0;
    printf("%d\n%d\n", fpgafit_solver_load(core, ramp), RAMP_X1_EXPONENT);
    for (n = 0; n < sizeof core / sizeof *core; n++)
        printf("%lu\n", (unsigned long)core[n]);
    return 0;
}
"""


@pytest.mark.parametrize("language", [("cc", "-xc", "-std=c99"), ("c++", "-xc++")])
def test_both_headers_compile_together_and_hold_the_maps(language, exported, tmp_path):
    lines = [f'#include "{exported(core)}/fpgafit_{core}.h"' for core in CORES * 2]
    for core in CORES:
        registers = cores.register_map(core, cores.presets(core)["icebreaker"])
        for name, target in (registers.registers | registers.windows).items():
            macro = f"fpgafit_{core}_{name}".upper()
            lines.append(f"typedef char check_{macro}[{macro} == {target.address} ? 1 : -1];")
    (tmp_path / "both.c").write_text("\n".join(lines) + "\n")
    assert run(*language, *STRICT, "-c", "both.c", folder=tmp_path) == ""


def test_firmware_makes_the_writes_that_the_driver_makes(cli, exported, tmp_path):
    table = tmp_path / "ramp.csv"
    table.write_text("step\n" + "".join(f"{n}\n" for n in range(20)))
    options = ("--matrix", table, "--norm", "l1", "--name", "ramp", "-o", tmp_path / "ramp.h")
    assert cli("export", "--core", "solver", *options).status == 0
    (tmp_path / "main.c").write_text(FIRMWARE)
    run("cc", *STRICT, f"-I{exported('solver')}", "main.c", "-o", "main", folder=tmp_path)
    other_core, busy, loaded, exponent, *memory = map(int, run(tmp_path / "main").split())

    A = np.c_[np.ones(20), np.arange(20)]
    expected = with_matrix(cores.presets("solver")["icebreaker"], A, "ab", norm="l1")
    assert (other_core, busy, loaded, exponent) == (-1, -2, 0, expected.constants["x1_exponent"])
    written = np.zeros(len(memory), np.uint32)
    for address, words in expected.image:
        written[address // 4 :][: len(words)] = words
    assert memory[5:] == written[5:].tolist()  # The first five are the common registers.


def test_a_stored_array_of_format_1_loads_into_todays_core():
    text = Path(__file__).with_name("parabola-format-1.h").read_text()
    body = re.sub(r"//.*", "", text[text.index("{") :])
    _, configuration, *words = (int(word, 0) for word in re.findall(r"\w+", body))
    exponents = [int(number) for number in re.findall(r"EXPONENT +\((.*)\)", text)]
    A = np.vander(np.arange(24), 3, increasing=True)
    b = A @ [5000, -300, 70] + 1000 * (-1) ** np.arange(24)
    with closing(open_device("sim", "solver", cores.presets("solver")["ulx3s-85f"])) as core:
        assert core.read(CONFIGURATION, 1)[0] == configuration
        while words[0]:
            count, address, *words = words
            core.write(address, as_words(words[:count]))
            words = words[count:]
        (reply,) = core.exchange([as_words(b)], 1)
    x = np.ldexp(reply[:3].view(np.int64), exponents)
    assert int(reply[-1]) % 256 == Status.CONVERGED
    assert np.abs(A @ x - b).max() == pytest.approx(1000, rel=1e-3)


@pytest.mark.parametrize(
    "text", ["a\nmodule b;", "c\\", "d??/", "`define e", "synthesis translate_off", "µ*/\r#error"]
)
def test_a_users_text_stays_in_its_comment(text, tmp_path):
    head = comment([text])
    assert head.isascii() and head.count("\n") == 1
    (tmp_path / "a.c").write_text(f"{head}int kept;\nint *use = &kept;\n")
    (tmp_path / "a.v").write_text(f"{head}module kept; endmodule\n")
    assert run("cc", "-std=c99", *STRICT, "-c", "a.c", folder=tmp_path) == ""
    assert run("iverilog", "-s", "kept", "a.v", folder=tmp_path) == ""


def test_the_manuals_tables_are_up_to_date():
    for name, page in manual_pages().items():
        current = (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")
        assert current == page, "run: python -m fpgafit.export.tables docs"
