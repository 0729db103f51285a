"""Telling the title, comments, header and data of a table apart.

The data starts at the first row that has a number in every number column. Whatever is left out
above it is reported, and a row that might be damaged data is never taken for a title.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from fpgafit.golden.errors import InputError
from fpgafit.tables.numbers import is_missing, is_number
from fpgafit.tables.rows import Cell, Format, Row, quoted

_SAMPLE_ROWS = 200
_COMMENT = re.compile(r"(?:#+|%+|//|```)\s*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%]|°\s?[CF]?|deg ?[CF]?|rad|dB\w?|ppm|LSB|counts?|units?|min"
    r"|[pnuµμmckMG]?(?:[msgAVWKNΩ]|Hz|Pa|bar|[Oo]hms?)(?:/\w+)?"
)
_SUMMARY = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """A table's header, if it has one, and its data rows."""

    header: Row | None
    data: list[Row]


def find_layout(rows: list[Row], form: Format, report: Callable[[str], None]) -> Layout:
    """Sort the rows into header and data, and `report` the lines that are left out."""
    if not rows:
        raise InputError("is empty")
    if form.header_line is not None:
        layout = _below_given_header(rows, form.header_line)
    else:
        layout = _infer(rows, form.no_header)
    _refuse_summary_row(layout.data)
    first = layout.data[0].line
    used = {row.line for row in [*layout.data, *filter(None, [layout.header])]}
    unused = [row for row in rows if row.line not in used]
    if above := [row for row in unused if row.line < first and not _is_comment(row)]:
        report(f"{_lines(above)} skipped; the data starts on line {first}")
    if within := [row for row in unused if row.line > first]:
        report(f"comment {_lines(within)} skipped")
    return layout


def _below_given_header(rows: list[Row], line: int) -> Layout:
    header = next((row for row in rows if row.line == line), None)
    if header is None:
        raise InputError(f"line {line}, given as the header, is blank or skipped")
    body, _, start = _find_data([row for row in rows if row.line > line])
    return Layout(_uncommented(header) if _is_comment(header) else header, body[start:])


def _infer(rows: list[Row], no_header: bool) -> Layout:
    body, numeric, start = _find_data(rows)
    above, data = body[:start], body[start:]
    if no_header:
        return Layout(None, data)
    header = _header_among(above, data) or _commented_header(rows, data)
    if header is None:
        _refuse_possible_header(data, numeric)
    return Layout(header, data)


def _find_data(rows: list[Row]) -> tuple[list[Row], list[int], int]:
    """The rows that are not comments, the number columns, and the index of the first data row."""
    sample: list[Row] = []
    for row in reversed(rows):
        if not _is_comment(row) and any(map(is_number, row.cells)):
            sample.append(row)
            if len(sample) == _SAMPLE_ROWS:
                break
    if not sample:
        raise InputError("has no rows of numbers")
    counts = Counter(c for row in sample for c, cell in enumerate(row.cells) if is_number(cell))
    numeric = sorted(c for c, count in counts.items() if 2 * count >= max(counts.values()))

    def complete(row: Row) -> bool:
        return all(is_number(row.cell(column)) for column in numeric)

    def damaged(row: Row) -> bool:
        cells = [row.cell(column) for column in numeric]
        if any(map(is_number, cells)):
            return True
        return all(map(_is_failed_reading, cells)) and not _is_units(row)

    def hashed_label(row: Row) -> bool:
        return 0 not in numeric and complete(row) and not str(row.cells[0]).startswith("# ")

    body = [row for row in rows if not _is_comment(row) or hashed_label(row)]
    start = next((i for i, row in enumerate(body) if complete(row)), body.index(sample[-1]))
    while start > 0 and damaged(body[start - 1]) and not _is_title(body[start - 1], numeric):
        start -= 1
    return body, numeric, start


def _is_failed_reading(cell: Cell) -> bool:
    return cell == "" or bool(is_missing(cell) or re.match(r"[-+<>]?\d", str(cell)))


def _is_units(row: Row) -> bool:
    cells = [str(row.cells[column]) for column in row.filled]
    return all(map(_UNIT.fullmatch, cells)) and set(cells) != {"-"}


def _is_title(row: Row, numeric: list[int]) -> bool:
    """Whether the row is some words on their own, such as `2024 calibration`."""
    text = str(row.cells[0])
    return row.filled == [0] and 0 in numeric and bool(re.search(r"\s[^\W\d]{4}", text))


def _header_among(above: list[Row], data: list[Row]) -> Row | None:
    if not above:
        return None
    width = len(data[0].filled)
    last = above[-1]
    if len(above) > 1 and len(above[-2].filled) >= width > 1:
        if _is_units(last):
            return above[-2] if above[-2].line + 1 == last.line else last
        if len(last.filled) == 1:
            raise InputError(
                f"line {last.line}, {quoted(last.cells[last.filled[0]])}, is neither names nor "
                "data; remove it, or give --header-line"
            )
    is_title = len(last.filled) == 1 and width > 1 and last.filled[0] == data[0].filled[0]
    return None if is_title else last


def _commented_header(rows: list[Row], data: list[Row]) -> Row | None:
    """Names in the comment just above the data, which is how numpy.savetxt writes them."""
    above = [row for row in rows if row.line < data[0].line]
    if not above or not _is_comment(above[-1]):
        return None
    for header in (_uncommented(above[-1]), above[-1]):  # In the second, "#" is itself a name.
        if header.filled == data[0].filled and not any(map(is_number, header.cells)):
            return header
    return None


def _refuse_possible_header(data: list[Row], numeric: list[int]) -> None:
    first, rest = data[0], data[1:_SAMPLE_ROWS]
    advice = f"if it is the header give --header-line {first.line}"
    for column in numeric:
        if not is_number(cell := first.cell(column)):
            found = "is empty" if cell == "" else f"holds {quoted(cell)}, which is not a number"
            raise InputError(
                f"line {first.line}, column {column + 1} {found}. If the line is data, mend it; "
                f"{advice}; if it is a title give --skip {first.line}"
            )
    counts_up = len(first.cells) > 2 and first.cells == [str(i) for i in range(len(first.cells))]
    if counts_up and not all(str(cell).isdigit() for row in rest for cell in row.cells):
        raise InputError(f"line {first.line} counts 0, 1, 2…: {advice}, otherwise --no-header")
    for column in set(first.filled) - set(numeric):
        labels = Counter(row.cell(column) for row in data)
        if labels.pop(first.cells[column]) == 1 and labels and min(labels.values()) > 2:
            raise InputError(
                f"only line {first.line} has {quoted(first.cells[column])} in column "
                f"{column + 1}: {advice}, otherwise --no-header"
            )


def _refuse_summary_row(data: list[Row]) -> None:
    last = data[-1]
    for column, cell in enumerate(last.cells):
        if _SUMMARY.fullmatch(str(cell)) and all(row.cell(column) != cell for row in data[:-1]):
            raise InputError(
                f"line {last.line}, column {column + 1}: {quoted(cell)} marks a summary, "
                "not a sample; remove the line"
            )


def _is_comment(row: Row) -> bool:
    text = str(row.cells[0])
    if set(text) == {"#"} and len(text) > 2:  # A spreadsheet's too narrow cell, or a ruler.
        return not any(map(is_number, row.cells))
    return bool(_COMMENT.match(text)) and not is_missing(text)


def _uncommented(row: Row) -> Row:
    first = _COMMENT.sub("", str(row.cells[0]), count=1)
    return Row(row.line, [first, *row.cells[1:]] if first else row.cells[1:])


def _lines(rows: list[Row]) -> str:
    if len(rows) == 1:
        return f"line {rows[0].line}"
    numbers = [str(row.line) for row in rows]
    if len(numbers) > 6:
        return f"lines {', '.join(numbers[:5])} and {len(numbers) - 5} more"
    return f"lines {', '.join(numbers)}"
