"""Rows of text as people lay them out, to a regular table: titles, header, units, empty rows and ragged ends."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from ngramlab.errors import InputError
from ngramlab.runtime.progress import log
from ngramlab.text.decoding import NotTextError
from ngramlab.text.tables.batch import BATCH_BYTES, SAMPLE_ROWS, Row, RowBatch, TableBatch, TableReader, no_rows
from ngramlab.text.tables.cells import is_prose
from ngramlab.text.tables.readers.headers import split_header

_ROWS_AT_ONCE = 16


class GridReader(TableReader):
    """A table given as rows of cells. With `header` None, the first rows show whether it has one."""

    def __init__(self, rows: Iterator[Row], source: str, header: bool | None, delimiter: str = "") -> None:
        self.source, self.delimiter = source, delimiter
        start = list(islice(filter(_is_filled, rows), SAMPLE_ROWS))
        if not start:
            raise no_rows(source)
        self.header, start = split_header(start, header, source)
        self.has_header = self.header is not None
        data = [cells for _, cells in start if cells != self.header]
        if not data:
            raise NotTextError(f"{source} has no rows of data. Check the file, or give --no-header.", "empty")
        self._find_columns(self.header or [], data)
        self._name_columns(self.header or [])
        self._joined_rows, self._first_joined_line = 0, 0
        self.sample = self._batch(list(self._regular(start)))
        self._rest = self._regular(rows)

    def batches(self, only: Sequence[int] | None) -> Iterator[TableBatch]:
        yield self.sample
        yield from self.later_batches()
        if self._joined_rows:
            counts = f"{self._joined_rows:,} rows of {self.source}, first on line {self._first_joined_line:,}"
            log.warning("Joined extra cells to column %r in %s.", self.names[-1], counts)

    def later_batches(self) -> Iterator[TableBatch]:
        """Yield the rows after the sample."""
        while batch := self.next_rows():
            yield batch

    def next_rows(self, only_one: bool = False) -> TableBatch:
        """Return a batch of the next rows, or of only one."""
        rows, size = list(islice(self._rest, 1)), 0
        while not only_one and size < BATCH_BYTES and (more := list(islice(self._rest, _ROWS_AT_ONCE))):
            rows += more
            size += sum(len("".join(cells)) + len(cells) for _, cells in more)
        return self._batch(rows)

    def _batch(self, rows: list[Row]) -> TableBatch:
        return RowBatch(self.names, [line for line, _ in rows], [cells for _, cells in rows])

    def _find_columns(self, header: list[str], rows: list[list[str]]) -> None:
        """Set `places`: the positions in a row that have a name or any cells. Rare cells past the end are left out."""
        counts = (sum(map(bool, map(str.strip, cells))) for cells in zip_longest(*rows, fillvalue=""))
        filled = {place: count for place, count in enumerate(counts) if count}
        named = {place for place, name in enumerate(header) if name.strip()}
        width = len(header) or Counter(map(len, rows)).most_common(1)[0][0]
        often_filled = {place for place in filled if place < width and 10 * filled[place] > len(rows)}
        last = max(named | often_filled, default=width - 1)
        last_cells = [cells[last] for cells in rows if last < len(cells)]
        #: Whether extra cells are joined to the last column. They are if it is prose, with delimiters left unquoted.
        self._joins = bool(self.delimiter) and 2 * sum(map(is_prose, last_cells)) > len(last_cells)
        end = last + 1 if self._joins else max(last + 1, width)
        #: Where each column stands in a row.
        self.places = sorted(named | {place for place in filled if place < end}) or [0]

    def _name_columns(self, header: list[str]) -> None:
        """Set `names` and `unnamed`. A column without a name is `column N`, and a repeated name gains `(column N)`."""
        given = {place: " ".join(name.split()) for place, name in enumerate(header) if name.strip()}
        self.unnamed = [column for column, place in enumerate(self.places) if header and place not in given]
        self.names = []
        for number, place in enumerate(self.places, 1):
            name = given.get(place, f"column {number}")
            self.names.append(f"{name} (column {number})" if name in self.names else name)

    def _regular(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the rows of data, each with one cell for each column."""
        width = self.places[-1] + 1
        gaps = sorted(set(range(width)) - set(self.places))
        for line, cells in filter(_is_filled, rows):
            if cells == self.header:
                log.warning("Skipped line %s of %s, which repeats the header.", f"{line:,}", self.source)
            elif len(cells) == width and not gaps:
                yield line, cells
            else:
                yield line, self._fitted(line, cells + [""] * (width - len(cells)), gaps)

    def _fitted(self, line: int, cells: list[str], gaps: list[int]) -> list[str]:
        """Return a row's cells at `places`. Extra cells are joined to a last column of prose, and otherwise refused."""
        last = self.places[-1]
        has_extra = bool("".join(cells[last + 1 :]).strip())
        if (has_extra and not self._joins) or any(cells[place].strip() for place in gaps):
            raise InputError(
                f"Line {line:,} of {self.source} has a cell outside the table's {len(self.places)} columns. "
                "Put quotes round a cell that holds the delimiter, or give every column a name."
            )
        if has_extra:
            cells[last] = self.delimiter.join(cells[last:]).rstrip(self.delimiter)
            self._joined_rows += 1
            self._first_joined_line = self._first_joined_line or line
        return [cells[place] for place in self.places]


def _is_filled(row: Row) -> bool:
    return any(map(str.strip, row[1]))
