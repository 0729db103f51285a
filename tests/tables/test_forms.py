"""Every ordinary way of saving one table reads as that table."""

import io

import numpy as np
import openpyxl
import pytest

from fpgafit.tables import Format, read_table
from tests.tables.forms import FORMS, NAMES, VALUES, save


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_file(form, tmp_path):
    table = read_table(save(form, tmp_path))
    assert table.numbers(range(len(table.names))).tolist() == VALUES
    assert table.has_header == FORMS[form].named
    if table.has_header:
        assert [table.find(name) for name in NAMES] == [0, 1, 2]


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x;y\r\n1,5;2\r\n3;4\r\n")))
    assert read_table("-").numbers([0, 1]).tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ("x\n1,5\n2,5\n", Format(decimal=","), [[1.5], [2.5]]),
        ("x\n1,5\n2,5\n", Format(delimiter=","), [[1, 5], [2, 5]]),
        ("x\n1.234\n2.345\n", Format(), [[1.234], [2.345]]),
        ("1,5\n2,5\n", Format(), [[1, 5], [2, 5]]),
        ("x;y\n1.234;2\n2.345;3\n", Format(decimal="."), [[1.234, 2], [2.345, 3]]),
        ("x;y\n1.234;2\n2.345;3\n", Format(decimal=","), [[1234, 2], [2345, 3]]),
        ("x;y\n1,234;2\n2,345;3\n", Format(), [[1.234, 2], [2.345, 3]]),
        ("x,y\n1.234,2\n2.345,3\n", Format(), [[1.234, 2], [2.345, 3]]),
        ('x,y\n"1,234",2.5\n"2,345",3\n', Format(), [[1234, 2.5], [2345, 3]]),
        ("400,500,y\n1,2,3\n4,5,6\n", Format(header_line=1), [[1, 2, 3], [4, 5, 6]]),
        ("0,1,2\n1.5,2,3\n", Format(no_header=True), [[0, 1, 2], [1.5, 2, 3]]),
        ("100,2\nx,y\n1,2\n3,4\n", Format(skip=1), [[1, 2], [3, 4]]),
        ("x:y\n1:2\n3:4\n", Format(delimiter=":"), [[1, 2], [3, 4]]),
        ("x y\n1.5D+02 −2\n.5 +3.\n", Format(), [[150, -2], [0.5, 3]]),
    ],
)
def test_values(text, form, expected, tmp_path):
    (tmp_path / "t").write_text(text, "utf-8")
    table = read_table(tmp_path / "t", form)
    assert table.numbers(range(len(table.names))).tolist() == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_stated_encoding(encoding, tmp_path):
    (tmp_path / "t").write_text("µV\t°C\n1\t2\n", encoding)
    assert read_table(tmp_path / "t", Format(encoding=encoding)).names == ("µV", "°C")


def test_lines_left_out_are_reported(tmp_path):
    (tmp_path / "t").write_text("Run 7\n\nx,y\n1,2\n# 3,4\n5,6\n")
    notes = []
    table = read_table(tmp_path / "t", report=notes.append)
    assert table.lines == [4, 6]
    assert [note.split(": ")[1] for note in notes] == [
        "line 1 skipped; the data starts on line 4",
        "comment line 5 skipped",
    ]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_labels_keep_their_text(delimiter, tmp_path):
    labels = ["class 1", "#2", "Room 101 A", "NA", "é", "class 1"]
    rows = ["kind,x,y"] + [f"{label},{i}.5,{i}" for i, label in enumerate(labels)]
    text = "\n".join(rows).replace(",", delimiter).replace("é", "e\u0301")
    (tmp_path / "t").write_text(text, "utf-8")
    table = read_table(tmp_path / "t")
    assert table.labels(0) == labels
    assert not table.is_numeric(0)
    assert table.numbers([2])[:, 0].tolist() == [0, 1, 2, 3, 4, 5]


def test_remarks_may_be_empty_or_span_lines(tmp_path):
    (tmp_path / "t").write_text('x,y,remark\n1,2,\n3,4,"door\nopened"\n5,6,7\n7,8,\n')
    table = read_table(tmp_path / "t")
    assert table.lines == [2, 3, 5, 6]
    assert table.numbers([1])[:, 0].tolist() == [2, 4, 6, 8]


def test_named_sheet(tmp_path):
    book = openpyxl.Workbook()
    for sheet, scale in ((book.active, 1), (book.create_sheet("Run 2"), 10)):
        for row in (["x", "y"], [scale, 2], [3, 4]):
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="'Sheet', 'Run 2': choose one with --sheet"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", Format(sheet="run 2")).numbers([0])[0, 0] == 10


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_survive_any_style(seed, tmp_path):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(1, 30), rng.integers(2, 6))) * 10.0 ** rng.integers(
        -9, 9
    )
    delimiter, mark = [(",", "."), (";", ","), (";", "."), ("\t", ","), ("  ", ",")][seed % 5]
    lines = [delimiter.join(repr(v).replace(".", mark) for v in row) for row in values.tolist()]
    header = [delimiter.join("abcde"[: values.shape[1]])] * (seed % 2)
    (tmp_path / "t").write_text("\n".join(header + lines))
    table = read_table(tmp_path / "t")
    assert np.array_equal(table.numbers(range(len(table.names))), values)
