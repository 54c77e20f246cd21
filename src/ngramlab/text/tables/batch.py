"""What every kind of table gives: its columns' names, and its rows in batches that fit in memory."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ngramlab.text.decoding import NotTextError
from ngramlab.text.tables.cells import is_missing

if TYPE_CHECKING:
    import pyarrow

#: A line number from 1, and the cells that start on it.
Row = tuple[int, list[str]]

#: A table's layout and its columns' roles are judged from this many rows, or this many batches if those hold fewer.
SAMPLE_ROWS, SAMPLE_BATCHES = 1000, 16
#: A batch holds about this many bytes of cells.
BATCH_BYTES = 1 << 20


class TableBatch(ABC):
    """Consecutive rows of a table. Columns and rows are given by their index from 0."""

    #: In JSON Lines, each row's line exactly as it came.
    stored: list[bytes] | None = None
    #: The rows whose lines could not be read, in a tolerant table.
    unreadable: Sequence[int] = ()

    def __init__(self, names: Sequence[str], lines: Sequence[int]) -> None:
        self.names = names
        #: Each row's line in a text file or a workbook. In other tables, its number from 1.
        self.lines = lines

    def __len__(self) -> int:
        return len(self.lines)

    @abstractmethod
    def values(self, column: int) -> list[Any]:
        """Return a column as the table holds it: strings, numbers, lists or None."""

    @abstractmethod
    def take(self, rows: Sequence[int]) -> "TableBatch":
        """Return a batch of only these rows."""

    def cells(self, column: int) -> list[str]:
        """Return a column as text, in which a missing value is empty."""
        return [value if type(value) is str else cell_text(value) for value in self.values(column)]

    def cells_at(self, column: int, rows: Sequence[int]) -> list[str]:
        """Return a column's cells in some of the rows."""
        return self.take(rows).cells(column)

    def plain_numbers(self, column: int, decimal: str) -> NDArray[np.float64] | None:
        """Return a column as numbers, with NaN for a missing value, or None if a cell needs a closer look.

        `decimal` is the decimal mark, or "" if even a point is in doubt.
        """
        values = self.values(column)
        if set(map(type, values)) <= {int, float, type(None)}:
            with suppress(OverflowError):
                return np.array(values, np.float64)
        cells = self.cells(column)
        joined = "".join(cells)
        if "_" in joined or (decimal != "." and "." in joined):  # Python would read 1_0 as 10.
            return None
        if decimal == ",":
            cells = [cell.replace(",", ".") for cell in cells]
        with suppress(ValueError):
            return np.array(list(map(float, cells)))
        with suppress(ValueError):
            return np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])
        return None

    def records(self) -> list[dict[str, Any]]:
        """Return each row as a dictionary of its values."""
        columns = map(self.values, range(len(self.names)))
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]

    def to_arrow(self) -> "pyarrow.RecordBatch":
        """Return the rows with their own types. A column whose values are of several types becomes text."""
        import pyarrow

        arrays = []
        for column in range(len(self.names)):
            try:
                arrays.append(pyarrow.array(self.values(column)))
            except (pyarrow.ArrowException, OverflowError):
                arrays.append(pyarrow.array(self.cells(column)))
        return pyarrow.record_batch(arrays, names=list(self.names))


class RowBatch(TableBatch):
    """Rows that are sequences of Python values, one for each column."""

    def __init__(self, names: Sequence[str], lines: Sequence[int], rows: Sequence[Sequence[Any]]) -> None:
        super().__init__(names, lines)
        self._rows = rows

    def values(self, column: int) -> list[Any]:
        return [row[column] for row in self._rows]

    def take(self, rows: Sequence[int]) -> "RowBatch":
        return RowBatch(self.names, [self.lines[i] for i in rows], [self._rows[i] for i in rows])


class TableReader(ABC):
    """One kind of table, opened. To add a kind, write a reader and name it in `catalogue` and in `Table`."""

    names: list[str]
    #: The first rows, up to about `SAMPLE_ROWS` of them.
    sample: TableBatch
    #: What separates cells, in delimited text.
    delimiter = ""
    #: Whether the names are the table's own, and not `column 1` and so on.
    has_header = True
    #: The indices of columns that the header leaves unnamed, such as the row numbers that pandas and R write.
    unnamed: Sequence[int] = ()
    #: The numbers of rows and of bytes in each part of a Parquet file that can be read alone.
    row_groups: Sequence[tuple[int, int]] = ()

    @abstractmethod
    def batches(self, only: Sequence[int] | None) -> Iterator[TableBatch]:
        """Yield every row, those of `sample` included. Columns that are not in `only` need not be read."""

    def complete_names(self) -> None:  # noqa: B027
        """Add to `names` the columns that the first rows lack, where a table can have such columns."""


def cell_text(value: Any) -> str:
    """Return a value as a CSV file would hold it."""
    if type(value) is str:
        return value
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def no_rows(source: str) -> NotTextError:
    """Return the error for an empty table, which a folder's reader skips."""
    return NotTextError(f"{source} is empty: it has no rows of data. Name another file.", "empty")
