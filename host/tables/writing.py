"""Writing results as CSV."""

import csv
from collections.abc import Iterable, Mapping
from typing import TextIO

from fpgafit.tables.numbers import is_number


def write_csv(stream: TextIO, columns: Mapping[str, Iterable[object]]) -> None:
    """Write named columns. Text that a spreadsheet would run as a formula gets a leading `'`."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    writer.writerows(map(_as_text, row) for row in zip(*columns.values(), strict=True))


def _as_text(value: object) -> str:
    text = str(value)
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(text)
    return "'" + text if is_formula and len(text) > 1 else text
