"""The options that say how to read a table, shared by every command that reads one."""

import argparse
import csv

from fpgafit.cli.output import note
from fpgafit.tables import MAX_ROWS, Format, Table, read_table

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_MARKS = {"point": ".", "comma": ","}


def add_column_options(parser: argparse.ArgumentParser) -> None:
    """Add `--target` and `--columns`."""
    parser.add_argument(
        "--target", metavar="COLUMN", help="the column to fit, by name or number (default: last)"
    )
    parser.add_argument(
        "--columns", metavar="A,B", type=_names, help="the input columns (default: all the others)"
    )


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that settle an ambiguous file."""
    group = parser.add_argument_group("reading the file (needed only if it is ambiguous)")
    group.add_argument(
        "--delimiter", type=_delimiter, help="comma, semicolon, tab, space or one character"
    )
    group.add_argument("--decimal", choices=_MARKS, help="the decimal mark")
    header = group.add_mutually_exclusive_group()
    header.add_argument("--header-line", metavar="N", type=int, help="the line with the names")
    header.add_argument("--no-header", action="store_true", help="the columns have no names")
    group.add_argument(
        "--skip", metavar="N", type=_count, default=0, help="ignore the first N lines"
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", default="utf-8", help="the text encoding (default: utf-8)")


def open_table(
    path: str, args: argparse.Namespace, max_rows: int = MAX_ROWS, holder: str = "a table"
) -> Table:
    """Read `path` as the options say. More than `max_rows` is refused in the name of `holder`."""
    form = Format(
        delimiter=args.delimiter,
        decimal=_MARKS.get(args.decimal),
        header_line=args.header_line,
        no_header=args.no_header,
        skip=args.skip,
        sheet=args.sheet,
        encoding=args.encoding,
    )
    return read_table(
        path, form, max_rows=max_rows, holder=holder, report=lambda text: note(f"note: {text}")
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([" ".join(text.split())]), []) if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _delimiter(text: str) -> str:
    delimiter = _DELIMITERS.get(text, text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError("give comma, semicolon, tab, space or one character")
    return delimiter
