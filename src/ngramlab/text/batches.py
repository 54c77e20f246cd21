"""What the record stream gives: single records, and batches of them for work that must be quick."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from ngramlab.text.tables.batch import TableBatch

Item = TypeVar("Item")
Labels = tuple[str, ...]

#: A batch holds about this many characters.
BATCH_CHARS = 1 << 18


class Record(NamedTuple):
    """One text: a whole file, a row, a line, a message or a string."""

    #: A file's path as it was given, "standard input", or "text 1" and so on.
    source: str
    text: str
    #: The line on which it starts, or its number from 1 in a file that has no lines. None for a whole file.
    row: int | None = None
    labels: Labels = ()
    #: A row's values, by the names of their columns.
    fields: Mapping[str, Any] = MappingProxyType({})

    @property
    def name(self) -> str:
        """What results call it: its source, followed by `:row` if it has one."""
        return self.source if self.row is None else f"{self.source}:{self.row}"


class Batch:
    """Consecutive records of one input, as lists of one length."""

    #: Each record's labels, if they were asked for and the input has any.
    labels: list[Labels] | None = None
    #: The rows with all their columns, if the input is a table.
    table_rows: "TableBatch | None" = None
    #: Whether that table is Parquet or Arrow. Its column types would be lost in a conversion to Python values.
    has_arrow_types = False
    #: Lines of plain text as they came, in UTF-8.
    block: bytes | None = None
    #: The indices of the records that could not be read, in a tolerant stream. Their texts are empty.
    unreadable: Sequence[int] = ()

    def __init__(self, source: str, rows: Sequence[int], texts: list[str]) -> None:
        self.source, self.rows, self.texts = source, rows, texts

    def __len__(self) -> int:
        return len(self.texts)

    def names(self) -> list[str]:
        """Return each record's `Record.name`."""
        return [f"{self.source}:{row}" for row in self.rows]

    def stored(self) -> list[bytes] | None:
        """Return each record's line exactly as it came, with its end, if the input is plain text or JSON Lines."""
        if self.block is not None:
            return self.block.splitlines(keepends=True)
        return None if self.table_rows is None else self.table_rows.stored

    def fields(self) -> list[dict[str, Any]]:
        """Return each record's values by column. A record that is no row of a table has only its `text`."""
        return [{"text": text} for text in self.texts] if self.table_rows is None else self.table_rows.records()

    def own_columns(self) -> dict[str, Any]:
        """Return the columns that a table of results copies from the input: a table's own, or `source` and `text`.

        Open the stream with `all_columns`. Otherwise a JSON field that first appears late adds a column to later
        batches.
        """
        rows = self.table_rows
        if rows is None:
            return {"source": self.names(), "text": self.texts}
        if self.has_arrow_types:
            typed = rows.to_arrow()
            return dict(zip(typed.schema.names, typed.columns, strict=True))
        return {name: rows.values(column) for column, name in enumerate(rows.names)}

    def records(self, fields: bool = False) -> Iterator[Record]:
        """Yield the records one by one, with their `fields` if those are wanted."""
        labels = self.labels or [()] * len(self)
        if fields and self.table_rows is not None:
            return map(Record, [self.source] * len(self), self.texts, self.rows, labels, self.fields())
        return map(Record, [self.source] * len(self), self.texts, self.rows, labels)


class NamedBatch(Batch):
    """Texts that are no rows of a file, each with a name of its own. Those without `own_names` are numbered."""

    def __init__(self, source: str, rows: Sequence[int], texts: list[str], own_names: list[str] | None = None) -> None:
        super().__init__(source, rows, texts)
        self._own_names = own_names

    def names(self) -> list[str]:
        return self._own_names or [f"text {row}" for row in self.rows]

    def records(self, fields: bool = False) -> Iterator[Record]:
        return map(Record, self.names(), self.texts, [None] * len(self), self.labels or [()] * len(self))


def in_batches(
    items: Iterable[Item],
    chars: int = BATCH_CHARS,
    most: int = 1 << 16,
    length: Callable[[Any], int] = lambda record: len(record.text),
) -> Iterator[list[Item]]:
    """Yield lists of about `chars` characters, and of `most` items at most. `length` measures one item."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += length(item)
        if size >= chars or len(batch) >= most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
