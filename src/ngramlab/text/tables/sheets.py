"""A table as the one sheet of a workbook, laid out for a person: a fixed header, and columns that are wide enough."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from xlsxwriter import Workbook

from ngramlab.errors import InputError

Row = Sequence[object]

_MOST_ROWS, _MOST_CHARACTERS = 1_048_576, 32_767
#: The most characters that a column is made wide enough for, and the most that a spreadsheet shows of a number.
_WIDEST_TEXT, _WIDEST_NUMBER = 60, 12
#: Text that a spreadsheet shows unchanged once it is a number. 007, 1.50 and a long id would not survive.
_PLAIN_NUMERAL = re.compile(r"(?=.{1,11}\Z)(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])")


@contextmanager
def new_sheet(file: IO[bytes], name: str) -> Iterator["Sheet"]:
    """Yield the sheet of a new workbook, which is written when the block ends."""
    settings = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with Workbook(file, settings) as book:
        yield Sheet(book, name)


class Sheet:
    """Takes rows in chunks. The first chunk settles the columns' widths, and which of them hold numbers."""

    def __init__(self, book: Workbook, name: str) -> None:
        self._sheet = book.add_worksheet(name)
        self._bold = book.add_format({"bold": True})
        self._rows_written = 0
        #: Tables are read as text, so an input's own numbers arrive as numerals. These columns have nothing else.
        self._numeral_columns: set[int] = set()

    def add(self, names: Sequence[str], rows: Sequence[Row]) -> None:
        """Add rows whose columns have these names."""
        if not self._rows_written:
            self._start(names, rows)
        for row in rows:
            if self._rows_written == _MOST_ROWS:
                raise InputError(f"A sheet holds at most {_MOST_ROWS:,} rows. Write .csv or .parquet.")
            for column, value in enumerate(row):
                self._write_cell(column, value)
            self._rows_written += 1

    def _start(self, names: Sequence[str], rows: Sequence[Row]) -> None:
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            values = [row[column] for row in rows if row[column] not in (None, "")]
            if values and all(map(_is_numeral, values)):
                self._numeral_columns.add(column)
            self._sheet.set_column(column, column, max(map(_width, [name, *values])) + 2)
            self._sheet.write_string(0, column, name, self._bold)
        self._rows_written = 1

    def _write_cell(self, column: int, value: object) -> None:
        row = self._rows_written
        if isinstance(value, float) and math.isinf(value):
            value = str(value)
        if not isinstance(value, str):
            self._sheet.write(row, column, value)
        elif column in self._numeral_columns and _is_numeral(value):
            self._sheet.write_number(row, column, float(value))
        elif len(value) <= _MOST_CHARACTERS:
            self._sheet.write_string(row, column, value)  # Never taken for a formula or a link.
        else:
            raise InputError(f"Row {row:,} has over {_MOST_CHARACTERS:,} characters in a cell. Write .csv.")


def _is_numeral(value: object) -> bool:
    return isinstance(value, str) and bool(_PLAIN_NUMERAL.fullmatch(value))


def _width(value: object) -> int:
    return min(len(str(value)), _WIDEST_NUMBER if isinstance(value, float) else _WIDEST_TEXT)
