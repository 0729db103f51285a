"""One small table, saved in each of the ways that people and programs save tables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import openpyxl

NAMES = ["volts", "load", "reading"]
VALUES = [
    [0.512, 1, 20.5],
    [1.25, 2, 1234.75],
    [-2.125, 5, 3000.5],
    [3.5, 7, 12000],
    [4.75, 3, -5.25],
    [6, 4, 0.125],
]
HEADER = ",".join(NAMES) + "\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in VALUES)
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


class Form(NamedTuple):
    suffix: str
    write: Callable
    named: bool = True


def text(content, named=True, suffix=".csv"):
    return Form(suffix, lambda path: path.write_bytes(content.encode()), named)


def each_line(template, content=CLEAN):
    return "".join(template.format(line) + "\n" for line in content.splitlines())


def workbook(*sheets, named=True, suffix=".xlsx"):
    def write(path):
        book = openpyxl.Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        book.save(path)

    return Form(suffix, write, named)


def array(values, named=False):
    return Form(".npy", lambda path: np.save(path, values), named)


def savetxt(named, **options):
    return Form(".txt", lambda path: np.savetxt(path, VALUES, **options), named)


FORMS = {
    "clean": text(CLEAN),
    "tabs": text(CLEAN.replace(",", "\t"), suffix=".tsv"),
    "aligned-spaces": text(each_line("  {} ", CLEAN.replace(",", "   ")), suffix=".dat"),
    "semicolons": text(CLEAN.replace(",", ";")),
    "bars": text(CLEAN.replace(",", " | ")),
    "decimal-commas": text(EUROPEAN),
    "decimal-commas-tabs": text(EUROPEAN.replace(";", "\t")),
    "decimal-commas-spaces": text(EUROPEAN.replace(";", " ")),
    "decimal-commas-no-header": text(EUROPEAN.split("\n", 1)[1], named=False),
    "decimal-commas-quoted": text(each_line('"{}"', EUROPEAN.replace(";", '","'))),
    "thousands-commas": text(CLEAN.replace("1234.75", '"1,234.75"').replace("12000", '"12,000"')),
    "thousands-points": text(EUROPEAN.replace("1234", "1.234").replace("12000", "12.000")),
    "thousands-spaces": text(EUROPEAN.replace("1234", "1\u00a0234")),
    "byte-order-mark": text("\ufeff" + CLEAN),
    "byte-order-mark-no-header": text("\ufeff" + BODY, named=False),
    "crlf": text(CLEAN.replace("\n", "\r\n")),
    "cr": text(CLEAN.replace("\n", "\r")),
    "no-final-newline": text(CLEAN.strip()),
    "blank-rows": text("\n" + CLEAN.replace("\n", "\n  \n", 3) + ",,\n\n"),
    "space-after-comma": text(CLEAN.replace(",", ", ")),
    "tab-after-comma": text(CLEAN.replace(",", ",\t")),
    "trailing-comma": text(each_line("{},")),
    "empty-first-column": text(each_line(",{}")),
    "quoted": text(each_line('"{}"', CLEAN.replace(",", '","'))),
    "title": text("Calibration of unit 7\n\n" + CLEAN),
    "title-with-commas": text("Calibration, bench 3, May\n" + CLEAN),
    "title-padded": text("2024 calibration,,\n,,\n" + CLEAN),
    "title-no-header": text("Calibration run\n" + BODY, named=False),
    "export-details": text("Instrument,DMM\nSamples,6\nDate,2024-05-01\n\n" + CLEAN),
    "comments": text("# Bench 3\n# 21.5, dry\n" + CLEAN + "# end\n"),
    "sep-line": text("sep=;\n" + EUROPEAN),
    "code-fence": text("```csv\n" + CLEAN + "```\n"),
    "units-row": text(HEADER + "mV,kg,(raw)\n" + BODY),
    "group-names": text("inputs,,output\n" + CLEAN),
    "no-header": text(BODY, named=False),
    "upper-case": text(HEADER.upper() + BODY, suffix=".CSV"),
    "typographic-minus": text(CLEAN.replace("-", "−")),
    "pandas-index": text("," + HEADER + "".join(f"{i},{r}\n" for i, r in enumerate(BODY.split()))),
    "savetxt": savetxt(named=False),
    "savetxt-header": savetxt(named=True, header=" ".join(NAMES)),
    "savetxt-header-commas": savetxt(named=True, header=",".join(NAMES), delimiter=","),
    "xlsx": workbook([NAMES, *VALUES]),
    "xlsx-upper-case": workbook([NAMES, *VALUES], suffix=".XLSX"),
    "xlsx-no-header": workbook(VALUES, named=False),
    "xlsx-title-offset": workbook([[None, *row] for row in [["Run 7"], [], NAMES, *VALUES]]),
    "xlsx-notes-sheet": workbook([["Notes"], ["Bench", 3]], [NAMES, *VALUES]),
    "xlsx-numbers-as-text": workbook([line.split(";") for line in EUROPEAN.split()]),
    "npy": array(VALUES),
    "npy-fortran-big-endian": array(np.asfortranarray(VALUES).astype(">f8")),
    "npy-records": array(np.rec.fromrecords(VALUES, names=NAMES), named=True),
}


def save(form, folder):
    path = folder / f"{form}{FORMS[form].suffix}"
    FORMS[form].write(path)
    return path
