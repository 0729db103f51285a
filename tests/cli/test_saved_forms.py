"""Each saved form of a table gives the clean file's result through all three commands."""

import json

import pytest

from tests.tables.forms import FORMS, save

GOLDEN = ("--device", "golden")
TRAINING = ("--task", "regress", "--hidden", "2", "--max-epochs", "3", "--json")


@pytest.mark.parametrize("form", FORMS)
def test_form(form, cli, tmp_path):
    def results(path, target, model):
        solved = cli("solve", path, *GOLDEN, *target, "--json")
        trained = cli("train", path, *GOLDEN, *target, *TRAINING, "-o", model)
        predicted = cli("predict", tmp_path / "clean.json", path, *GOLDEN)
        assert (solved.status, predicted.status) == (0, 0)
        return json.loads(solved.out)["x"], json.loads(trained.out)["error"], predicted.out

    clean = results(save("clean", tmp_path), [], tmp_path / "clean.json")
    target = ["--target", "Reading"] * FORMS[form].named
    assert results(save(form, tmp_path), target, tmp_path / "other.json") == clean
