"""A table as an input: which of its rows are read, and the text and the labels of each."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from ngramlab.errors import InputError
from ngramlab.runtime.progress import log
from ngramlab.text.batches import Batch, Labels
from ngramlab.text.formats.entities import is_escaped, unescaped
from ngramlab.text.formats.gutenberg import without_boilerplate
from ngramlab.text.labels import flagged_labels, row_labels, says_yes_or_no
from ngramlab.text.opened import Input, filled
from ngramlab.text.reading import Reading, as_list
from ngramlab.text.tables.cells import key

if TYPE_CHECKING:
    from ngramlab.text.tables.batch import TableBatch
    from ngramlab.text.tables.table import Table

_NUMBERED_LABEL = re.compile(r"(?:tag|label|category|topic)[ _-]?\d+")


class TableInput(Input):
    """A table, or messages laid out as one. `text_columns` holds the indices of the columns of text."""

    has_rows = True
    table: "Table"

    def __init__(self, table: "Table", format: str, reading: Reading, label_names: Sequence[str] = ()) -> None:
        super().__init__(table.source, format)
        self.table, self._reading, self._label_names = table, reading, label_names
        self.text_columns = list(map(table.find, as_list(reading.get("text_column")))) or [table.text_column()]
        #: Whether only the texts will be asked for, so that a Parquet file's other columns need not be read.
        self.texts_only = False
        #: Whether a JSON record with no string for its text is marked as unreadable.
        self.tolerant = False
        #: Whether the texts are escaped for a web page, as tweets are. The first rows show it.
        self.is_escaped = is_escaped(cell for column in self.text_columns for cell in table.sample.cells(column))

    @cached_property
    def label_columns(self) -> list[int]:
        """The indices of the columns of labels: those named, or one with a usual name, or several together."""
        if names := as_list(self._reading.get("label_column")):
            found = list(map(self.table.find, names))
            if both := set(found) & set(self.text_columns):
                name = self.table.names[min(both)]
                raise InputError(f"Column {name!r} cannot be both text and label. Give --text-column.")
            return found
        try:
            column = self.table.label_column(None, self.text_columns, self._label_names)
        except InputError:
            numbered = [i for i, name in enumerate(self.table.names) if _NUMBERED_LABEL.fullmatch(key(name))]
            if len(several := numbered or self._flag_columns()) < 2:
                raise
            return several
        return [] if column is None else [column]

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        missing = 0
        for rows in self._wanted_rows():
            columns = [rows.cells(column) for column in self.text_columns]
            texts = columns[0] if len(columns) == 1 else ["\n".join(filled(row)) for row in zip(*columns, strict=True)]
            if self.is_escaped:
                texts = [unescaped(text) if "&" in text else text for text in texts]
            if self._reading.get("strip_gutenberg"):
                texts = list(map(without_boilerplate, texts))
            batch = Batch(self.name, rows.lines, texts)
            batch.table_rows, batch.unreadable = rows, rows.unreadable
            batch.has_arrow_types = self.format in ("parquet", "arrow")
            if self.tolerant and rows.stored is not None:
                batch.unreadable = self._without_text(rows)
            if labels and self.label_columns:
                batch.labels = self._labels_in(rows)
            missing += 0 if self.tolerant else texts.count("")
            yield batch
        if missing and self.format == "jsonl":
            name = self.table.names[self.text_columns[0]]
            log.warning("Records of %s that have no %r: %s.", self.name, name, f"{missing:,}")

    def _wanted_rows(self) -> Iterator["TableBatch"]:
        """Yield the table's rows, or those that `where` asks for."""
        where = self._reading.get("where") or {}
        wanted = {
            self.table.find(name): {key(str(value)) for value in as_list(values)} for name, values in where.items()
        }
        is_found = False
        for rows in self.table.batches([*self.text_columns, *wanted] if self.texts_only else None):
            for column, values in wanted.items():
                rows = rows.take([row for row, cell in enumerate(rows.cells(column)) if key(cell) in values])
            if len(rows):
                is_found = True
                yield rows
        if wanted and not is_found and not (self.file and self.file.piece):
            likeliest = " or ".join(self._likeliest_values(wanted))
            log.warning("No row of %s is as --where asks. Did you mean %s?", self.name, likeliest)

    def _likeliest_values(self, wanted: dict[int, set[str]]) -> list[str]:
        """Return, for a hint, the three values in the first rows with the longest substring of a wanted value."""
        from difflib import SequenceMatcher

        shared = {
            cell: max(
                (SequenceMatcher(None, key(cell), value).find_longest_match().size for value in values), default=0
            )
            for column, values in wanted.items()
            for cell in dict.fromkeys(cell[:60] for cell in self.table.sample.cells(column))
        }
        return [repr(cell) for cell in sorted(shared, key=shared.__getitem__, reverse=True)[:3]]

    def _labels_in(self, rows: "TableBatch") -> list[Labels]:
        if self._has_flags:
            return flagged_labels(rows, self.label_columns, self.name)
        return row_labels(rows, self.label_columns)

    @cached_property
    def _has_flags(self) -> bool:
        """Whether the labels are several yes/no columns, each named after its label, as judged from the first rows."""
        cells = filled(chain.from_iterable(map(self.table.sample.cells, self.label_columns)))
        return len(self.label_columns) > 1 and 2 * sum(map(says_yes_or_no, cells)) >= len(cells)

    def _without_text(self, rows: "TableBatch") -> list[int]:
        """Return the indices of the rows that have no string in any column of text."""
        columns = zip(*map(rows.values, self.text_columns), strict=True)
        return [index for index, values in enumerate(columns) if str not in map(type, values)]

    def _flag_columns(self) -> list[int]:
        """Return the columns whose first cells all say yes or no, if the header names them."""
        others = [column for column in range(len(self.table.names)) if column not in self.text_columns]
        samples = {column: self.table.sample.cells(column) for column in others} if self.table.has_header else {}
        return [column for column, cells in samples.items() if any(cells) and all(map(says_yes_or_no, cells))]
