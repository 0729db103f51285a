"""`fpgafit train` and `fpgafit predict`."""

import json

import numpy as np
import pytest

GOLDEN = ("--device", "golden")


def write(path, header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    path.write_text("\n".join([header, *rows] if header else rows) + "\n")
    return path


@pytest.fixture
def data():
    y = np.arange(90) % 3
    return *np.random.default_rng(3).normal([8 * (y == 1), 8 * (y == 2)]), y


def test_trains_predicts_by_name_and_resumes(cli, tmp_path, data):
    a, b, y = data
    kinds, model = np.array(["oak", "ash", "elm"])[y], tmp_path / "net.json"
    table = write(tmp_path / "t.csv", "a,kind,b", a, kinds, b)
    ran = cli(
        "train", table, "--target", "Kind", "-o", model, "--json", "--plot", tmp_path / "e.png"
    )
    result = json.loads(ran.out)
    assert (ran.status, result["status"], result["holdout_rows"]) == (0, "settled", 18)
    assert result["accuracy"] > 0.9
    assert result["cycles"] > 0
    assert (tmp_path / "e.png").read_bytes().startswith(b"\x89PNG")

    swapped = write(tmp_path / "s.csv", "b,remark,a", b, ["fine"] * len(y), a)
    header, *predicted = cli("predict", model, swapped).out.split()
    assert header == "kind"
    assert np.mean(predicted == kinds) > 0.95

    some = write(tmp_path / "r.csv", "kind,b,a", *(column[y > 0] for column in (kinds, b, a)))
    ran = cli("train", some, "--resume", model, "--json", *GOLDEN)
    assert json.loads(ran.out)["labels"] == ["ash", "elm", "oak"]


def test_a_table_with_no_header_keeps_its_target_column(cli, tmp_path, data):
    a, b, y = data
    table, model = write(tmp_path / "t.csv", "", 10 * y, a, b), tmp_path / "net.json"
    assert cli("train", table, "--target", 1, "-o", model, *GOLDEN).status == 0
    predicted = json.loads(cli("predict", model, table, "--json", *GOLDEN).out)["predictions"]
    assert np.mean(predicted == 10 * y) > 0.95
    assert cli("train", table, "--resume", model, *GOLDEN).status == 0


def test_values_are_fitted_and_far_inputs_noted(cli, tmp_path):
    x, model = np.linspace(0, 3, 60), tmp_path / "net.json"
    ran = cli(
        "train",
        write(tmp_path / "t.csv", "x,y", x, 100 * np.sin(x)),
        "-o",
        model,
        "--json",
        *GOLDEN,
    )
    assert json.loads(ran.out)["rmse"] < 3
    assert "values to fit" in ran.err
    assert "line 3" in cli("predict", model, write(tmp_path / "p.csv", "x", [1, 500]), *GOLDEN).err


def test_stopping_short_and_bad_input_have_their_own_statuses(cli, tmp_path, data):
    table = write(tmp_path / "t.csv", "a,b,y", *data)
    assert cli("train", table, "--max-epochs", 1, *GOLDEN).status == 1
    for options, message in (
        (("--hidden", "40", "--board", "icebreaker"), "at most 31 units"),
        (("-o", table), "would overwrite the data"),
        (("-o", tmp_path / "no" / "net.json"), "folder does not exist"),
        (("--resume", table), "not a whole fpgafit model"),
        (("--no-scale",), "is not within ±8"),
        (("--holdout", 1), "--holdout must be"),
    ):
        ran = cli("train", table, *options, *GOLDEN)
        assert (ran.status, message in ran.err) == (2, True)
