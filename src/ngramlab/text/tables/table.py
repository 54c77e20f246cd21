"""One interface to every kind of table: delimited text, Markdown, JSON, workbooks, Parquet, Arrow, SQLite, frames.

table = Table(path)
text = table.text_column()
for line, cells in table.rows():
    print(line, cells[text])
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime.progress import Advance
from ngramlab.text.decoding import line_blocks
from ngramlab.text.formats.catalogue import TABLE_FORMATS
from ngramlab.text.streams import display_name, format_suffix, peek
from ngramlab.text.tables import roles
from ngramlab.text.tables.batch import Row, TableBatch, TableReader, no_rows
from ngramlab.text.tables.cells import TEXT_NAMES, decimal_mark, key, mostly_numbers
from ngramlab.text.tables.columns import Column, Notation
from ngramlab.text.tables.formats import sniff_table, table_format
from ngramlab.text.tables.readers.csv import read_delimited
from ngramlab.text.tables.readers.frames import FrameReader
from ngramlab.text.tables.readers.grid import GridReader
from ngramlab.text.tables.readers.json import read_json
from ngramlab.text.tables.readers.objects import read_objects
from ngramlab.text.tables.readers.workbook import workbook_rows


class Table:
    """A table whose start has been read. Take its rows once, with `rows`, `batches` or `columns`.

    Titles, empty rows and empty unnamed columns are left out. Each setting that is None is found from the file.
    `format` is one of `TABLE_FORMATS`, and `sheet` names a workbook's sheet or a database's table.

    A pipe cannot be opened twice, so a caller that has opened the file gives what it holds: text as `blocks` of
    whole lines in UTF-8, or else its `content`.

    With `tolerant`, a line of JSON Lines that cannot be read is a row without values. To read a piece of a large file,
    give its `row_groups` (Parquet), or its `first_line` and the `names` of fields that it may lack (JSON Lines).
    """

    def __init__(
        self,
        path: Path | str,
        encoding: str | None = None,
        *,
        format: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        advance: Advance | None = None,
        blocks: Iterable[bytes] | None = None,
        content: bytes | None = None,
        tolerant: bool = False,
        row_groups: range | None = None,
        first_line: int = 1,
        names: Sequence[str] = (),
    ) -> None:
        if decimal not in (None, ".", ","):
            raise UsageError(f"{decimal!r} is no decimal mark. Give '.' or ','.")
        path = Path(path)
        source = display_name(path)
        format = format or table_format(path)
        reader: TableReader
        if format == "excel":
            reader = GridReader(workbook_rows(path, content, sheet), source, header)
        elif format == "sqlite":
            from ngramlab.text.tables.readers.sqlite import SqliteReader

            reader = SqliteReader(path, content, sheet)
        elif format == "parquet":
            from ngramlab.text.tables.readers.arrow import ParquetReader

            reader = ParquetReader(path, content, row_groups, advance)
        elif format == "arrow":
            from ngramlab.text.tables.readers.arrow import ArrowReader

            reader = ArrowReader(path, content)
        elif format in (None, "csv", "tsv", "jsonl"):
            start, blocks = peek(line_blocks(path, encoding, advance) if blocks is None else blocks, b"")
            if format == "jsonl" or sniff_table(start[:1000].decode(errors="replace")) == "jsonl":
                format = "jsonl"
                reader = read_json(
                    blocks,
                    source,
                    is_lines=format_suffix(path) in (".jsonl", ".ndjson"),
                    stored_size=path.stat().st_size if path.is_file() else None,
                    tolerant=tolerant,
                    first_line=first_line,
                    expected=names,
                )
            else:
                reader = read_delimited(blocks, source, header, delimiter, is_tsv=format == "tsv")
                format = "tsv" if reader.delimiter == "\t" else "csv"
        else:
            raise UsageError(f"{format!r} is no format of table. Choose from {', '.join(TABLE_FORMATS)}.")
        self._adopt(reader, source, format, decimal)

    @classmethod
    def of_frame(cls, frame: object, source: str = "the data frame") -> Self:
        """Return a data frame of pandas, Polars, pyarrow or any library that narwhals knows, as a table."""
        table = cls.__new__(cls)
        table._adopt(FrameReader(frame), source, "frame")
        return table

    @classmethod
    def of_objects(cls, objects: Iterable[Mapping[str, object]], source: str = "the records") -> Self:
        """Return dictionaries as a table, with a column for each key."""
        table = cls.__new__(cls)
        table._adopt(read_objects(objects, source), source, "objects")
        return table

    def _adopt(self, reader: TableReader, source: str, format: str, decimal: str | None = None) -> None:
        """Set the table's attributes from an open reader, for every constructor. Refuse a table with no rows."""
        if not len(reader.sample) or not reader.names:
            raise no_rows(source)
        self._reader, self._decimal, self._is_taken = reader, decimal, False
        self.source, self.format = source, format
        #: The columns' names, or `column 1` and so on. A JSON field that first appears late is added when it does.
        self.names = reader.names
        self.delimiter, self.has_header, self.unnamed = reader.delimiter, reader.has_header, reader.unnamed
        self.row_groups = reader.row_groups
        #: The first rows, from which the roles of the columns are judged.
        self.sample = reader.sample

    def batches(self, only: Sequence[int] | None = None) -> Iterator[TableBatch]:
        """Yield the rows in batches, without holding the file in memory. Give `only` the columns needed, for speed."""
        if self._is_taken:
            raise UsageError(f"The rows of {self.source} have been taken. Open the table again.")
        self._is_taken = True
        return self._reader.batches(only)

    def rows(self) -> Iterator[Row]:
        """Yield each row's line number and its cells, one for each of `names`."""
        for batch in self.batches():
            columns = [batch.cells(column) for column in range(len(self.names))]
            yield from zip(batch.lines, map(list, zip(*columns, strict=True)), strict=True)

    def columns(self, indices: Sequence[int] | None = None) -> list[Column]:
        """Read the whole table, and return the columns at `indices` (from 0), or all of them."""
        numbers = [cell for c in self._candidates if mostly_numbers(c.cells[:50]) for cell in c.cells[:200]]
        notation = Notation(self._decimal or decimal_mark(numbers), doubt_points=self.delimiter == ";")
        batches = list(self.batches(indices))
        indices = range(len(self.names)) if indices is None else indices
        return Column.of_batches(batches, {i: self.names[i] for i in indices}, self.source, notation)

    def complete_names(self) -> list[str]:
        """Return `names` with the JSON fields that the first records lack. This reads ahead, but takes no rows."""
        self._reader.complete_names()
        return self.names

    def find(self, column: str | int) -> int:
        """Return the index, from 0, of a column given by its name in any case or by its number from 1."""
        index = self._index_of(column)
        if index is None:
            self.complete_names()
            index = self._index_of(column)
        if index is None:
            listing = self._listing()
            raise InputError(f"{self.source} has no column {column!r}. Give the name or number of one: {listing}.")
        return index

    def text_column(self, choice: str | int | None = None) -> int:
        """Return the index of `choice`, or else of the column with a usual name for text, or else of the longest.

        Numbers, ids, hashes and links are never taken for the text.
        """
        if choice is not None:
            return self.find(choice)
        if found := roles.text_column(self._candidates):
            return found.index
        first_late = len(self._candidates)
        for index, name in enumerate(self.complete_names()[first_late:], first_late):
            if key(name) in TEXT_NAMES:
                return index
        raise InputError(f"{self.source} has no column of text. Give --text-column one of: {self._listing()}.")

    def label_column(
        self, choice: str | int | None = None, text: int | Sequence[int] | None = None, prefer: Sequence[str] = ()
    ) -> int | None:
        """Return the index of `choice`, or else of the column that holds labels, or None if there is none.

        That is one with a name in `prefer` or a usual name, or else the one short column whose values repeat.
        `text` is the index of the text column, or those of several.
        """
        if choice is not None:
            return self.find(choice)
        taken = text if isinstance(text, Sequence) else [text]
        found = roles.label_columns([column for column in self._candidates if column.index not in taken], prefer)
        if len(found) > 1:
            names = " or ".join(repr(column.name) for column in found[:8])
            raise InputError(f"The labels of {self.source} could be {names}. Choose with --label-column.")
        return found[0].index if found else None

    @cached_property
    def _candidates(self) -> list[roles.Candidate]:
        return [roles.Candidate(i, name, self.sample.cells(i)) for i, name in enumerate(self.names)]

    def _index_of(self, column: str | int) -> int | None:
        """Match a name exactly, then in any case, then with `_` as a space, and last as a number from 1."""
        if isinstance(column, str):
            for fold in (str, key, lambda name: key(name.replace("_", " "))):
                found = [i for i, name in enumerate(self.names) if fold(name) == fold(column)]
                if len(found) == 1:
                    return found[0]
            if f"{column}.name" in self.names:  # An inner object stands for its name.
                return self.names.index(f"{column}.name")
        if str(column).isdecimal() and 1 <= int(column) <= len(self.names):
            return int(column) - 1
        return None

    def _listing(self) -> str:
        shown = ", ".join(f"{number} {name!r}" for number, name in enumerate(self.names[:20], 1))
        return shown + (", ..." if len(self.names) > 20 else "")
