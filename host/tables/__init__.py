"""Reading users' tables: CSV, TSV, whitespace columns, xlsx, .npy and standard input.

file -> sources (rows of cells) -> layout (names and data rows) -> Table (numbers and labels)
"""

from fpgafit.tables.reading import read_table
from fpgafit.tables.rows import MAX_ROWS, Format
from fpgafit.tables.table import Table
from fpgafit.tables.writing import write_csv

__all__ = ["MAX_ROWS", "Format", "Table", "read_table", "write_csv"]
