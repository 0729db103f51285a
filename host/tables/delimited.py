"""Text tables: finding the delimiter and splitting the lines."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from fpgafit.golden.errors import InputError
from fpgafit.tables.numbers import is_number
from fpgafit.tables.rows import MAX_PREAMBLE, Format, Row

SPACE = " "
"""The delimiter that stands for any run of spaces and tabs."""

_DELIMITERS = "\t;|,"  # The first wins a tie.
_MAX_LINE = 100_000
_SAMPLE_LINES = 40


def find_delimiter(text: str, form: Format) -> str:
    """The delimiter that leaves the most digits in cells that are numbers."""
    if form.delimiter is not None:
        return form.delimiter
    start = min(form.skip, len(text))
    head = [line.strip() for line in islice(_lines(text), start, start + 2 * MAX_PREAMBLE)]
    head = [line for line in head if line and not line.startswith("#")]
    sample = [line for line in head if any(map(str.isdigit, line))][-_SAMPLE_LINES:]
    candidates = [delimiter for delimiter in _DELIMITERS if _separates(sample, delimiter)]
    if not candidates and _separates(sample, SPACE):
        return SPACE
    best = max(candidates or _DELIMITERS, key=lambda choice: _digits_in_numbers(sample, choice))
    if best == "," and candidates and _commas_may_be_decimal(sample):
        if form.decimal == "," or _separates(sample, SPACE):
            return SPACE
        titles = [line for line in head if not is_number(line)]
        if titles and "," not in "".join(titles):
            raise InputError(
                f"{sample[0]!r} may be one number or two: give --decimal comma or --delimiter ,"
            )
    return best


def split_rows(text: str, delimiter: str) -> Iterator[Row]:
    """The text's rows. A quoted cell may span lines, unless it swallows what look like rows."""
    reader = _reader(_lines(text), delimiter)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _holds_rows(cells, delimiter):
                raise InputError(f'line {line} opens a quote (") that it does not close')
            yield Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'line {line}: {error}; is a quote (") left open?') from None


def _lines(text: str) -> Iterator[str]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if len(line) > _MAX_LINE:
            raise InputError(f"line {number} is longer than {_MAX_LINE:,} characters, the limit")
        yield line


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == SPACE:
        lines = (line.replace("\t", SPACE).strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _split(line: str, delimiter: str) -> list[str]:
    cells = (cell.strip() for cell in next(_reader([line], delimiter), []))
    return [cell for cell in cells if cell]


def _is_row(line: str, delimiter: str) -> bool:
    cells = _split(line, delimiter)
    return len(cells) > 1 and any(map(is_number, cells))


def _separates(sample: list[str], delimiter: str) -> bool:
    """Whether the delimiter makes a row of the last line, or of half of all the lines."""
    rows = [_is_row(line, delimiter) for line in sample]
    return bool(rows) and (rows[-1] or 2 * sum(rows) >= len(rows))


def _digits_in_numbers(sample: list[str], delimiter: str) -> int:
    cells = (cell for line in sample for cell in _split(line, delimiter))
    return sum(sum(map(str.isdigit, cell)) for cell in cells if is_number(cell))


def _commas_may_be_decimal(sample: list[str]) -> bool:
    rows = [line for line in sample if _is_row(line, ",")]
    words = [word for line in rows for word in line.split() if "," in word]
    return all(is_number(word) and "." not in word and word.count(",") == 1 for word in words)


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    return any(_is_row(line, delimiter) for cell in cells for line in cell.split("\n")[1:])
