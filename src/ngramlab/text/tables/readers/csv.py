"""Delimited files. In a large one pyarrow parses the regular stretches, and `delimited` only the rows between them.

pyarrow cannot read every table that people save, and it misreads stray quotes in silence. So it is given only rows
on which the two must agree, and every rule and message stays in `delimited` and `grid`.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.text.tables.batch import TableBatch
from ngramlab.text.tables.readers.delimited import Dialect, Lines, delimited_rows, find_delimiter
from ngramlab.text.tables.readers.grid import GridReader
from ngramlab.text.tables.readers.markdown import inside_fence, markdown_header, markdown_rows

if TYPE_CHECKING:
    import pyarrow

#: Until this much has been read, importing pyarrow would take longer than it saves.
PYARROW_AFTER_BYTES = 2 << 20
#: A shorter stretch is not worth a call.
LEAST_STRETCH_BYTES = 1 << 12


def read_delimited(
    blocks: Iterable[bytes], source: str, header: bool | None, delimiter: str | None, is_tsv: bool
) -> GridReader:
    """Open delimited text or a Markdown table."""
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise UsageError(f"{delimiter!r} cannot separate cells. Give one character, such as ';'.")
    lines = inside_fence(Lines(blocks, source), source)
    start = lines.peek()
    if delimiter in (None, "|") and (header_line := markdown_header(start)):
        return GridReader(markdown_rows(lines, header_line, source), source, header, "|")
    if start and (declared := re.fullmatch(r'"?sep=(.)"?', start[0])):  # Excel's way to name the delimiter.
        delimiter = delimiter or declared[1]
        next(lines)
    return CsvReader(lines, Dialect.of(start, delimiter or find_delimiter(start, is_tsv)), source, header)


class CsvReader(GridReader):
    """Lines whose cells are set apart by one character."""

    def __init__(self, lines: Lines, dialect: Dialect, source: str, header: bool | None) -> None:
        super().__init__(delimited_rows(lines, dialect, source), source, header, dialect.delimiter)
        self._lines, self._dialect = lines, dialect

    def later_batches(self) -> Iterator[TableBatch]:
        after_stretch = False  # After a regular stretch, Python parses one row only, and pyarrow is tried again.
        while batch := self.next_rows(only_one=after_stretch):
            yield batch
            after_stretch = False
            while stretch := self._regular_stretch():
                yield stretch
                after_stretch = True

    def _regular_stretch(self) -> TableBatch | None:
        """Parse the loaded lines with pyarrow, up to the first with irregular quotes.

        Return None, and take no lines, if they are too few or pyarrow cannot be trusted with them.
        """
        separator, quoting = self._dialect.separator, self._dialect.quoting
        if self._lines.bytes_read < PYARROW_AFTER_BYTES or separator == " " or not separator.isascii():
            return None
        data = self._lines.at_hand()
        if quoting and b'"' in data:
            data = data[: _regular_rows(separator).match(data).end()]  # type: ignore[union-attr]
        if len(data) < LEAST_STRETCH_BYTES or (parsed := self._parse(data)) is None:
            return None
        from ngramlab.text.tables.readers.arrow import ArrowBatch

        line_count = data.count(b"\n")
        first = self._lines.skip(len(data), line_count)
        lines = range(first, first + line_count) if len(parsed) == line_count else _first_lines(parsed, first)
        return ArrowBatch([(name,) for name in self.names], lines, parsed)

    def _parse(self, data: bytes) -> "pyarrow.RecordBatch | None":
        """Parse rows with pyarrow. Return None if any is ragged, blank, a repeated header, or has a stray cell."""
        import pyarrow as pa
        from pyarrow import compute, csv

        if data.startswith(codecs.BOM_UTF8):  # pyarrow would drop it from the cell.
            return None
        whole = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True)
        syntax = csv.ParseOptions(
            delimiter=self._dialect.separator,
            quote_char='"' if self._dialect.quoting else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        )
        types = {f"f{place}": pa.string() for place in range(self.places[-1] + 1)}
        as_text = csv.ConvertOptions(column_types=types, null_values=[])
        try:
            (parsed,) = csv.read_csv(pa.BufferReader(data), whole, syntax, as_text).to_batches()
        except pa.ArrowInvalid:
            return None
        if parsed.num_columns <= self.places[-1]:
            return None
        for place in set(range(parsed.num_columns)) - set(self.places):
            if compute.max(compute.binary_length(parsed[place].cast(pa.string()))).as_py():
                return None
        if self._has_row_without_data(parsed):
            return None
        return pa.record_batch([parsed[place] for place in self.places], names=self.names)

    def _has_row_without_data(self, parsed: "pyarrow.RecordBatch") -> bool:
        """Whether some row is blank or repeats the header. The first column usually shows that none is."""
        from pyarrow import compute

        header = dict(enumerate(self.header or []))
        for place in self.places:
            name = "".join(f"\\x{{{ord(character):x}}}" for character in header.get(place, ""))
            parsed = parsed.filter(compute.match_substring_regex(parsed[place], rf"^([\pZ\pC]*|{name})$"))
            if not len(parsed):
                return False
        return True


@cache
def _regular_rows(separator: str) -> re.Pattern[bytes]:
    """Return the pattern of a run of rows whose quotes pair up, and in which no space follows a delimiter.

    In a tab-separated file a quoted cell may not span lines, since its quotes may be two stray ones.
    """
    mark = re.escape(separator)
    inside = r'[^"\n]*+' if separator == "\t" else '[^"]*+'
    cell = rf'(?:"{inside}(?:""{inside})*+"|(?![" ])[^{mark}\n]*+)'
    return re.compile(rf"(?:{cell}(?:{mark}{cell})*+\n)*+".encode())


def _first_lines(parsed: "pyarrow.RecordBatch", first: int) -> list[int]:
    """Return the line on which each row starts, where cells hold line ends."""
    from pyarrow import compute

    heights = 1 + np.sum([np.from_dlpack(compute.count_substring(cells, "\n")) for cells in parsed.columns], axis=0)
    return (first + np.cumsum(heights) - heights).tolist()
