"""The one table reader: CSV, TSV, aligned columns, Markdown, JSON Lines and workbooks, as people save them.

table = Table(path)
text = table.text_column()
for line, cells in table.rows():
    print(line, cells[text])
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime.progress import Advance, log
from ngramlab.runtime.threads import thread_map
from ngramlab.text.decoding import display_name, format_suffix, read_chunks
from ngramlab.text.tables.bulk import BULK_BYTES, Packed, pack
from ngramlab.text.tables.cells import LABEL_NAMES, TEXT_NAMES, decimal_mark, is_prose, key, mostly_numbers
from ngramlab.text.tables.columns import Column, Listed, Notation, read_block
from ngramlab.text.tables.delimited import SAMPLE_ROWS, Row
from ngramlab.text.tables.headers import count_titles, is_header, is_units
from ngramlab.text.tables.rows import JSON_SUFFIXES, WORKBOOK_SUFFIXES, read_records


def is_table(path: Path) -> bool:
    """Whether a file's name says that it is a table. `Table` reads files of any name."""
    return format_suffix(path) in (".csv", ".tsv", ".tab", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)


class Table:
    """A table whose start has been read. Take its rows once, with `rows` or `columns`.

    `names` holds the column names, with `column 2` and the like where the file gives none. Titles, empty rows and
    empty unnamed columns are left out. Each setting that is None is found from the first thousand rows.
    `chunks` is the text of a file that the caller has opened already, since a pipe cannot be opened twice.
    """

    def __init__(
        self,
        path: Path | str,
        encoding: str | None = None,
        *,
        delimiter: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        advance: Advance | None = None,
        chunks: Iterable[str] | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise UsageError(f"{decimal!r} is no decimal mark. Give '.' or ','.")
        self.source = display_name(Path(path))
        chunks = read_chunks(Path(path), encoding, advance) if chunks is None else chunks
        rest, self.delimiter, names, self._lines = read_records(Path(path), chunks, delimiter, sheet)
        # In JSON Lines, an object with empty fields is still a record.
        self._keeps_empty = names is not None
        start = list(islice((row for row in rest if self._keeps_empty or "".join(row[1]).strip()), SAMPLE_ROWS))
        if not start:
            raise InputError(f"{self.source} is empty: it has no rows of data. Name another file.")
        if names is None:
            names, start = self._split_header(start, header)
        self._header = None if self._keeps_empty else names
        sample = [row for row in start if row[1] != self._header]
        if not sample or names == []:
            raise InputError(f"{self.source} has no rows of data. Check the file, or give --no-header.")
        self._lay_out(names or [], [cells for _, cells in sample])
        self._spilled: list[int] = []
        self._sample = list(zip(*(cells for _, cells in self._regular(iter(sample))), strict=True))
        self._decimal = decimal
        self._rows: Iterator[Row] | None = chain(start, rest)

    def rows(self) -> Iterator[Row]:
        """Yield each row's line number and its cells, one for each of `names`, without holding the file in memory."""
        return chain.from_iterable(run.rows() for run in self._runs())

    def columns(self, indices: Sequence[int] | None = None) -> list[Column]:
        """Read the whole table, and return the columns at `indices` (from 0), or all of them."""
        shown = [cell for cells in self._sample if mostly_numbers(cells[:50]) for cell in cells[:200]]
        notation = Notation(self._decimal or decimal_mark(shown), doubt_points=self.delimiter == ";")
        blocks = list(thread_map(partial(read_block, notation), self._runs()))
        indices = range(len(self.names)) if indices is None else indices
        return Column.of_blocks(blocks, {i: self.names[i] for i in indices}, self.source, notation)

    def find(self, column: str | int) -> int:
        """Return the index, from 0, of a column given by its name in any case or by its number from 1."""
        if isinstance(column, str):
            for fold in (str, key, lambda name: key(name.replace("_", " "))):
                found = [i for i, name in enumerate(self.names) if fold(name) == fold(column)]
                if len(found) == 1:
                    return found[0]
        if str(column).isdecimal() and 1 <= int(column) <= len(self.names):
            return int(column) - 1
        raise InputError(f"{self.source} has no column {column!r}. Give the name or number of one: {self._listing()}.")

    def text_column(self, choice: str | int | None = None) -> int:
        """Return the index of `choice`, or else of the column with a usual name for text, or else of the longest."""
        if choice is not None:
            return self.find(choice)
        every = list(range(len(self.names)))
        lengths = {i: sum(map(len, self._sample[i])) for i in every if not mostly_numbers(self._sample[i][:50])}
        longest = max(lengths.values(), default=0)
        # `title` beside a far longer `story` is not the text, and nor is a short `label`.
        named = self._named(TEXT_NAMES[:1], every) + self._named(
            TEXT_NAMES, [i for i in lengths if 3 * lengths[i] >= longest]
        )
        unclaimed = [
            i for i in lengths if i not in self._named(LABEL_NAMES, every) or any(map(is_prose, self._sample[i]))
        ]
        found = named or sorted(unclaimed, key=lambda i: -lengths[i])
        if not found or not any(self._sample[found[0]]):
            raise InputError(f"{self.source} has no column of text. Give --text-column one of: {self._listing()}.")
        return found[0]

    def label_column(self, choice: str | int | None = None, text: int | None = None) -> int | None:
        """Return the index of `choice`, or else of the column with a usual name for labels, or else of the one short
        column whose values repeat. Return None if there is none. `text` is the index of the text column.
        """
        if choice is not None:
            return self.find(choice)
        others = [i for i, cells in enumerate(self._sample) if i != text and any(cells)]
        if named := self._named(LABEL_NAMES, others):
            return named[0]
        short = [i for i in others if 2 * sum(map(is_prose, self._sample[i])) <= len(self._sample[i])]
        distinct = {i: len(set(map(key, self._sample[i]))) for i in short}
        repeating = [i for i in short if distinct[i] <= 0.75 * len(self._sample[i])]
        found = [i for i in repeating if distinct[i] > 1] or repeating
        if len(found) > 1:
            names = " or ".join(repr(self.names[i]) for i in found[:8])
            raise InputError(f"The labels of {self.source} could be {names}. Choose with --label-column.")
        if not found and len(others) == 1 and len(self._sample[0]) < 20:  # Too few rows for labels to repeat.
            found = [i for i in short if key(self.names[i]) != "id" and not mostly_numbers(self._sample[i])]
        return next(iter(found), None)

    def _runs(self) -> Iterator[Listed | Packed]:
        """Yield all the rows in runs: packed where they are regular, and otherwise read one by one.

        The first run empties the sample, so that the file's own lines come next.
        """
        if self._rows is None:
            raise UsageError(f"The rows of {self.source} have been taken. Open the table again.")
        rows, self._rows, self._spilled = self._regular(self._rows), None, []
        lines, count = self._lines if self.delimiter.isascii() else None, SAMPLE_ROWS
        while run := list(islice(rows, count)):
            yield Listed(run)
            count = SAMPLE_ROWS
            while lines and len(lines.at_hand()) >= BULK_BYTES:
                packed = pack(lines, self._places, self._header)
                if len(packed.lines):
                    yield packed
                if len(packed.data) < BULK_BYTES:
                    break
                count = 1  # After a long run, the row in doubt is likely to be a lone one.
        if self._spilled:
            log.warning(
                "Joined extra cells to column %r in %s rows of %s, first on line %s.",
                *(self.names[-1], f"{len(self._spilled):,}", self.source, f"{self._spilled[0]:,}"),
            )

    def _split_header(self, rows: list[Row], header: bool | None) -> tuple[list[str] | None, list[Row]]:
        titles = 0 if header is False else count_titles(rows)
        if titles:
            log.warning("Skipped what stands above line %s of %s, as a title.", rows[titles][0], self.source)
        rows = rows[titles:]
        if rows and header is None:
            header = is_header(rows[0][1], [cells for _, cells in rows[1:]])
            if not header:
                log.info("Found no header in %s. If line %s is one, give --header.", self.source, rows[0][0])
        if not (rows and header):
            return None, rows
        if len(rows) > 2 and is_units(rows[1][1], [cells for _, cells in rows[2:]]):
            log.warning("Skipped line %s of %s, as a row of units.", rows[1][0], self.source)
            return rows[0][1], rows[2:]
        return rows[0][1], rows[1:]

    def _lay_out(self, header: list[str], rows: list[list[str]]) -> None:
        """Decide which places in a row are columns, and name them."""
        counts = (sum(map(bool, map(str.strip, cells))) for cells in zip_longest(*rows, fillvalue=""))
        filled = {i: count for i, count in enumerate(counts) if count}
        names = {i: " ".join(name.split()) for i, name in enumerate(header) if name.strip()}
        width = len(header) or Counter(map(len, rows)).most_common(1)[0][0]
        last = max([*names, *(i for i in filled if i < width and 10 * filled[i] > len(rows))], default=width - 1)
        ending = [cells[last] for cells in rows if last < len(cells)]
        #: Cells beyond the last column are part of it if it is prose, whose writer did not quote the delimiter.
        self._joins = bool(self.delimiter) and 2 * sum(map(is_prose, ending)) > len(ending)
        self._places = sorted({*names, *(i for i in filled if i <= last or (i < width and not self._joins))} or {0})
        self.names: list[str] = []
        #: The indices of columns that the header leaves unnamed, such as the row numbers that pandas and R write.
        self.unnamed = [n for n, place in enumerate(self._places) if header and place not in names]
        for number, place in enumerate(self._places, 1):
            name = names.get(place, f"column {number}")
            self.names.append(f"{name} (column {number})" if name in self.names else name)

    def _regular(self, rows: Iterator[Row]) -> Iterator[Row]:
        places, header, width = self._places, self._header, self._places[-1] + 1
        gaps = sorted(set(range(width)) - set(places))
        for row in rows:
            line, cells = row
            if not (self._keeps_empty or (cells and (cells[0].strip() or "".join(cells).strip()))):
                continue
            if cells == header:
                log.warning("Skipped line %s of %s, which repeats the header.", f"{line:,}", self.source)
                continue
            if len(cells) == width and not gaps:
                yield row
                continue
            cells = cells + [""] * (width - len(cells))
            extra = "".join(cells[width:]).strip()
            if (extra and not self._joins) or any(cells[i].strip() for i in gaps):
                raise InputError(
                    f"Line {line:,} of {self.source} has a cell outside the table's {len(places)} columns. "
                    "Put quotes round a cell that holds the delimiter, or give every column a name."
                )
            if extra:
                cells[width - 1] = self.delimiter.join(cells[width - 1 :]).rstrip(self.delimiter)
                self._spilled.append(line)
            yield line, [cells[i] for i in places]

    def _named(self, usual: Sequence[str], among: list[int]) -> list[int]:
        return [i for name in usual for i in among if key(self.names[i]) == name]

    def _listing(self) -> str:
        shown = ", ".join(f"{number} {name!r}" for number, name in enumerate(self.names[:20], 1))
        return shown + (", ..." if len(self.names) > 20 else "")
