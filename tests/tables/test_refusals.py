"""Damaged, ambiguous and oversized tables get a message that names the place or the limit."""

import re
import tracemalloc

import numpy as np
import pytest

from fpgafit import InputError
from fpgafit.tables import read_table
from tests.tables.forms import workbook


def read_all(path, **options):
    table = read_table(path, **options)
    return table.numbers(range(len(table.names)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "has no rows of numbers"),
        ("x,y\n1,2\n3,\n5,6\n", "line 3, column 2 (y): the cell is empty"),
        ("x,y\n,2\n3,4\n5,6\n", "line 2, column 1 (x): the cell is empty"),
        ("x\ty\tz\n1\t2\t3\n4\t\t6\n", "line 3, column 2 (y): the cell is empty"),
        ("x,y\n1.5,\n3,\n", "line 2, column 2 (y): the cell is empty"),
        ("x,y,z\n1,2,\n3,4,\n", "line 2, column 3 (z): the cell is empty"),
        ("x,y\n\n1,2\n3,abc\n5,6\n", "line 4, column 2 (y): 'abc' is not a number"),
        ("x,y\nca. 1,2\n3,4\n5,6\n", "line 2, column 1 (x): 'ca. 1' is not a number"),
        ("x,y\nNaN,n/a\n3,4\n5,6\n", "line 2, column 1 (x): 'NaN' is not a number"),
        ("x,y\n1 V,2 A\n3,4\n5,6\n", "line 2, column 1 (x): '1 V' is not a number"),
        ("x,y\n1,2\n#N/A,4\n5,6\n", "line 3, column 1 (x): '#N/A' is not a number"),
        ("x,y\n1,2\n#####,4\n5,6\n", "line 3, column 1 (x): '#####' is not a number"),
        ("x,y\n1,2\n3,1e999\n", "line 3, column 2 (y): '1e999' is too large"),
        ("x,y\n1,2\n3,10²\n5,6\n", "'10²' is not a number"),
        ("x,y\n1,2\n3,1_0\n5,6\n", "'1_0' is not a number"),
        ("x;y\n1,5;2\n2.5;3\n", "line 3, column 1 (x): '2.5' is not a number with a decimal comma"),
        ("x;y\n1.234;2\n2.345;3\n", "line 2, column 1 (x): '1.234' is ambiguous"),
        ("x\ty\n1,234\t2\n2,345\t3\n", "line 2, column 1 (x): '1,234' is ambiguous"),
        ("x\n1,5\n2,5\n", "'1,5' may be one number or two"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2, column 3 is one too many"),
        ("x,y\n1,2\n3,1,234.5\n5,6\n", "line 3, column 3 is one too many"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "line 3, column 3 is missing"),
        ("x temp C\n1 2\n3 4\n", "put quotes round a name that holds a space"),
        ("1,2\n3,4\n5\n", "line 3, column 2 is missing"),
        ("x,y\n1;2\n3,4\n5,6\n", "line 2, column 2 is missing"),
        ("x,y\nwarm-up\n3,4\n5,6\n", "line 2, 'warm-up', is neither names nor data"),
        ("1,oops\n3,4\n5,6\n", "line 1, column 2 holds 'oops'"),
        ("400,500,y\n1,2,3\n4,5,6\n", "give --header-line 1"),
        ("0,1,2\n1.5,2,3\n4,5,6\n", "line 1 counts 0, 1, 2"),
        ("400,kind\n" + "1,a\n2,b\n" * 3, "only line 1 has 'kind' in column 2"),
        ("x,,z\n1,2,3\n4,5,6\n", "line 2, column 2 holds '2', but the header"),
        ("x,y\n1,2\nx,y\n3,4\n", "line 3, column 1 (x): 'x' is not a number"),
        ("id,x\na,1\nb,2\nTotal,3\n", "line 4, column 1: 'Total' marks a summary"),
        ('x,y,note\n1,2,"a\n3,4,b\n5,6,c\n', "line 2 opens a quote"),
        ("x,y\n1,2\n\udcb53,4\n", "line 3 is not utf-8 text"),
    ],
)
def test_message(text, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=re.escape(message)):
        read_all(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.array([[1, 2], [3, np.nan], [5, 6]]), "line 2, column 2: 'nan' is not a number"),
        (np.array([[np.nan, np.inf], [3, 4], [5, 6]]), "line 1, column 1 holds 'nan'"),
        (np.ones((2, 2), complex), "complex128 values"),
        (np.ones((2, 2, 2)), "shape (2, 2, 2)"),
        (np.array([{}, {}]), "not a readable .npy array"),
        (np.ones((2, 2000)), "the limit is 1,024"),
    ],
)
def test_array_message(values, message, tmp_path):
    np.save(tmp_path / "t.npy", values)
    with pytest.raises(InputError, match=re.escape(message)):
        read_all(tmp_path / "t.npy")


def test_workbook_names_the_cell(tmp_path):
    workbook([["x", "y"], [1, 2], [], [3, None], [5, 6]]).write(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"line 4, column 2 \(y\): the cell is empty"):
        read_all(tmp_path / "t.xlsx")


@pytest.mark.parametrize("name", ["t.xlsx", "t.npy", "t.xls"])
def test_wrong_kind_of_file(name, tmp_path):
    (tmp_path / name).write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match=r"not a readable|save the table as"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("rows", [257, 50_000])
def test_rows_past_capacity(rows, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "1,2\n" * rows)
    with pytest.raises(InputError, match="the small core holds at most 256 rows"):
        read_table(tmp_path / "t.csv", max_rows=256, holder="the small core")


def test_rows_at_capacity(tmp_path):
    (tmp_path / "t.csv").write_text("Title\nx,y\n" + "1,2\n\n" * 256)
    assert len(read_table(tmp_path / "t.csv", max_rows=256)) == 256


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.npy"])
def test_a_gigabyte_is_refused_unread(name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(10**9)
    tracemalloc.start()
    with pytest.raises(InputError, match="larger than 32 MB"):
        read_table(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_random_damage_never_crashes(tmp_path):
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(500):
        text = list("Run 1\nx,y\n1.5,2\n3,4\n5,6\n")
        for place in rng.integers(len(text), size=rng.integers(1, 8)):
            text[place] = rng.choice(["", *',;\t "#\n.-e0x\0'])
        (tmp_path / "t").write_text("".join(text))
        try:
            outcomes.add(bool(np.isfinite(read_all(tmp_path / "t")).all()))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
