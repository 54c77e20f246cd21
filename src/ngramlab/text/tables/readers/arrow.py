"""Parquet and Arrow files, through pyarrow. A struct's fields are columns of their own, such as `author.name`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.runtime.progress import Advance
from ngramlab.text.streams import display_name, is_stored_plainly, peek, read_bytes
from ngramlab.text.tables.batch import (
    BATCH_BYTES,
    SAMPLE_BATCHES,
    SAMPLE_ROWS,
    RowBatch,
    TableBatch,
    TableReader,
    cell_text,
)

#: A column's name in the file, and then those of the struct fields that lead to its values.
FieldPath = tuple[str, ...]
_PANDAS_INDEX = "__index_level_"


class ArrowBatch(TableBatch):
    """Rows in Arrow's memory. A column becomes Python objects only when it is asked for."""

    def __init__(self, paths: Sequence[FieldPath], lines: Sequence[int], data: pa.RecordBatch) -> None:
        super().__init__(list(map(".".join, paths)), lines)
        self._paths, self._data = paths, data

    def values(self, column: int) -> list[Any]:
        return self._to_python(self._array(column), column)

    def take(self, rows: Sequence[int]) -> "ArrowBatch":
        return ArrowBatch(self._paths, [self.lines[i] for i in rows], self._data.take(_indices(rows)))

    def cells(self, column: int) -> list[str]:
        return self._to_cells(self._array(column), column)

    def cells_at(self, column: int, rows: Sequence[int]) -> list[str]:
        return self._to_cells(self._array(column).take(_indices(rows)), column)

    def plain_numbers(self, column: int, decimal: str) -> NDArray[np.float64] | None:
        array = self._array(column)
        is_number = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
        if not array.null_count and (is_number or (_is_text(array.type) and decimal == ".")):
            with suppress(pa.ArrowInvalid):
                return np.asarray(np.from_dlpack(array.cast(pa.float64())), np.float64)
        return super().plain_numbers(column, decimal)

    def records(self) -> list[dict[str, Any]]:
        return self._data.to_pylist()

    def to_arrow(self) -> pa.RecordBatch:
        return self._data

    def _to_cells(self, array: pa.Array, column: int) -> list[str]:
        if pa.types.is_timestamp(array.type):  # In UTC. Python's own times can hold neither nanoseconds nor every year.
            array = array.cast(pa.timestamp(array.type.unit)).cast(pa.string())
        values = self._to_python(array, column)
        return values if _is_text(array.type) and not array.null_count else list(map(cell_text, values))

    def _to_python(self, array: pa.Array, column: int) -> list[Any]:
        try:
            return array.to_pylist()
        except (ValueError, OverflowError) as error:
            raise InputError(f"Column {self.names[column]!r} cannot be read ({error}). Export it again.") from None

    def _array(self, column: int) -> pa.Array:
        name, *fields = self._paths[column]
        array = self._data.column(name)
        for field in fields:
            array = array.flatten()[array.type.get_field_index(field)]
        return array


class ParquetReader(TableReader):
    """A Parquet file, or the row groups `wanted`, read a few pages at a time and only in the columns needed."""

    def __init__(self, path: Path, content: bytes | None, wanted: range | None, advance: Advance | None) -> None:
        from pyarrow.parquet import ParquetFile

        self._source, self._advance = display_name(path), advance
        with _refusing(self._source, "Parquet"):
            stored = _seekable(path, content)
            self._file = ParquetFile(stored, buffer_size=BATCH_BYTES, pre_buffer=False)
            self._paths = _field_paths(self._file.schema_arrow, self._source)
            groups = list(map(self._file.metadata.row_group, range(self._file.num_row_groups)))
        self.names = [".".join(path) for path in self._paths]
        self.row_groups = [(group.num_rows, group.total_byte_size) for group in groups]
        self._groups = range(len(groups)) if wanted is None else wanted
        row_count = max(self._file.metadata.num_rows, 1)
        self._batch_rows = _rows_in_batch(sum(size for _, size in self.row_groups) / row_count)
        self._stored_row_bytes = stored.size() / row_count
        sample_rows = min(SAMPLE_BATCHES * self._batch_rows, SAMPLE_ROWS)
        self.sample = next(self._read(sample_rows, None), RowBatch(self.names, [], []))

    def batches(self, only: Sequence[int] | None) -> Iterator[TableBatch]:
        columns = None if only is None else list(dict.fromkeys(self._paths[i][0] for i in only))
        for batch in self._read(self._batch_rows, columns):
            yield batch
            if self._advance:
                self._advance(int(len(batch) * self._stored_row_bytes))

    def _read(self, batch_rows: int, columns: list[str] | None) -> Iterator[TableBatch]:
        first = 1 + sum(rows for rows, _ in self.row_groups[: self._groups.start])
        with _refusing(self._source, "Parquet"):
            parts = self._file.iter_batches(batch_rows, list(self._groups), columns, use_threads=False)
            yield from _numbered(self._paths, parts, first)


class ArrowReader(TableReader):
    """An Arrow file (Feather), or the Arrow stream that Hugging Face's `datasets` saves."""

    def __init__(self, path: Path, content: bytes | None) -> None:
        self._source = display_name(path)
        with _refusing(self._source, "Arrow"):
            stored = _seekable(path, content)
            is_stream = stored.read(6) != b"ARROW1"
            stored.seek(0)
            if is_stream:
                parts = reader = pa.ipc.open_stream(stored)
            else:
                reader = pa.ipc.open_file(stored)
                parts = map(reader.get_batch, range(reader.num_record_batches))
            paths = _field_paths(reader.schema, self._source)
            self.names = [".".join(path) for path in paths]
            first, parts = peek((_validated(part) for part in parts if len(part)), None)
        self.sample = RowBatch(self.names, [], []) if first is None else next(_numbered(paths, [first[:SAMPLE_ROWS]]))
        self._batches = _numbered(paths, chain.from_iterable(map(_slices, parts)))

    def batches(self, only: Sequence[int] | None) -> Iterator[TableBatch]:
        with _refusing(self._source, "Arrow"):
            yield from self._batches


def _field_paths(schema: pa.Schema, source: str) -> list[FieldPath]:
    """Return the path of each column, with structs flattened and pandas's index left out. Refuse repeated names."""
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{source} has two columns of one name. Rename one of them.")
    return list(_leaves(field for field in schema if not field.name.startswith(_PANDAS_INDEX)))


def _leaves(fields: Iterable[pa.Field]) -> Iterator[FieldPath]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from ((field.name, *path) for path in _leaves(field.type))
        else:
            yield (field.name,)


def _numbered(paths: list[FieldPath], parts: Iterable[pa.RecordBatch], first: int = 1) -> Iterator[TableBatch]:
    """Yield the parts that are not empty as batches, with their rows numbered on from `first`."""
    for part in filter(len, parts):
        yield ArrowBatch(paths, range(first, first + len(part)), part)
        first += len(part)


def _validated(part: pa.RecordBatch) -> pa.RecordBatch:
    part.validate(full=True)  # Offsets that point outside the file would crash the process.
    return part


def _slices(part: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    size = _rows_in_batch(part.nbytes / max(len(part), 1))
    return (part.slice(start, size) for start in range(0, len(part), size))


def _rows_in_batch(row_bytes: float) -> int:
    """Return how many rows of this mean size fill `BATCH_BYTES`: at least 4, and at most 16,384."""
    return int(min(max(BATCH_BYTES / (row_bytes + 1), 4), 1 << 14))


def _indices(rows: Sequence[int]) -> pa.Array:
    """Do what `pa.array` does, without its import of pandas, which takes a quarter of a second."""
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(np.array(rows, np.int64))])


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _seekable(path: Path, content: bytes | None) -> pa.NativeFile:
    """Open a file whose index is at its end. A pipe or a compressed file is therefore read whole."""
    if content is None and is_stored_plainly(path):
        return pa.OSFile(str(path))
    return pa.BufferReader(read_bytes(path) if content is None else content)


@contextmanager
def _refusing(source: str, kind: str) -> Iterator[None]:
    """Turn an error of pyarrow's or of the system's into an `InputError` that names the file."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise InputError(f"{source} cannot be read as {kind} ({cause}). Fetch or export it again.") from None
