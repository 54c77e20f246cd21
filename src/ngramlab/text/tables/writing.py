"""The one table writer: CSV, TSV, JSON, JSON Lines, Parquet, Arrow, a workbook, a SQLite table, Markdown or LaTeX.

Rows come in chunks, so a table of any length takes the same memory. The first chunk, which may be empty, settles the
columns. Each library is imported only when its format is asked for.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.text.tables.typeset import latex_table, markdown_table

#: Some rows of a table: each column's name, and its values as a list, a numpy array or an Arrow array.
Columns = Mapping[str, Any]
Write = Callable[[Columns], None]

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".xlsx": "excel",
    ".db": "sqlite",
    ".sqlite": "sqlite",
    ".sqlite3": "sqlite",
}
#: Tables for people to read. They are rounded, so they are no format for data.
_TYPESET = {".md": "markdown", ".tex": "latex"}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
#: What a spreadsheet would run: anything after =, or after + - @ a call of a function or of another program.
_FORMULA = re.compile(r"\s*(=.|[-+@].*\w[(|])", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    """How a table is written."""

    format: str
    #: What separates cells, if it is not the format's usual character.
    delimiter: str | None = None
    header: bool = True
    #: Whether the cells came from a file of this same layout, and go back as they were. Otherwise text that a
    #: spreadsheet would run as a formula gets an apostrophe in front, in CSV and TSV.
    verbatim: bool = False

    @classmethod
    def of(cls, path: Path) -> "Layout":
        """Return the layout that a file's name asks for."""
        if (format := written_format(path) or _TYPESET.get(path.suffix.lower())) is None:
            raise UsageError(f"{path} names no kind of table. End it in one of {', '.join(FORMATS | _TYPESET)}.")
        return cls(format)


def written_format(path: Path) -> str | None:
    """Return the format of table that a file's suffix names, if it is one that can be written."""
    if path.suffix.lower() not in _COMPRESSED:
        return FORMATS.get(path.suffix.lower())
    format = FORMATS.get(path.with_suffix("").suffix.lower())
    if format not in (None, "csv", "tsv", "json", "jsonl"):
        raise UsageError(f"Other programs could not open {path}. Leave out {path.suffix}.")
    return format


def beside_own(own: Columns, added: Columns) -> Columns:
    """Return an input's own columns and then ours. One of ours whose name is taken gets `ngram_` in front."""
    columns = dict(own)
    for name, values in added.items():
        while name.lower() in map(str.lower, columns):
            name = f"ngram_{name}"
        columns[name] = values
    return columns


def as_list(values: Any) -> list[Any]:
    """Return a column as a list of Python values."""
    return values.tolist() if hasattr(values, "tolist") else list(values)


def is_plain_numbers(values: Any) -> bool:
    """Tell whether a column is a flat numpy array of numbers with no NaN, whose cells need no look one by one."""
    return getattr(values, "ndim", 0) == 1 and values.dtype.kind in "iuf" and bool((values == values).all())


def json_text(value: Any) -> bytes:
    """Return a value as JSON, with `null` for a number that is not finite."""
    import orjson

    return orjson.dumps(value, _for_json, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def table_writer(file: IO[bytes], name: str, layout: Layout) -> AbstractContextManager[Write]:
    """Return a context that gives the function which adds rows to a file. `name` is that of a workbook's sheet."""
    if layout.format == "excel":
        return _workbook_writer(file, name)
    if layout.format in ("parquet", "arrow"):
        return _arrow_writer(file, layout.format)
    if layout.format in ("csv", "tsv"):
        return _delimited_writer(file, layout)
    if layout.format in _TYPESET.values():
        return _typeset_writer(file, layout.format)
    return _json_lines_writer(file) if layout.format == "jsonl" else _json_array_writer(file)


@contextmanager
def database_writer(path: Path, name: str, replace: bool) -> Iterator[Write]:
    """Yield the function that adds rows to a new table of a database. The table appears whole or not at all."""
    import sqlite3

    from sqlite_utils import Database, suggest_column_types

    is_new = not path.exists()
    database = Database(path)
    table = database.table(name)

    def write(columns: Columns) -> None:
        rows = [dict(zip(columns, map(_flat, row), strict=True)) for row in _rows(columns)]
        if not table.exists():
            table.create(dict.fromkeys(columns, str) | suggest_column_types(rows))
        table.insert_all(rows)

    try:
        with database.atomic():
            if table.exists() and not replace:
                raise ModelError(f"{path} has a table {name!r}. Use --replace to discard it, or name another file.")
            table.drop(ignore=True)
            yield write
        is_new = False
    except sqlite3.DatabaseError as error:
        raise ModelError(f"Cannot write to {path}: {error}. Nothing changed. Name another file.") from None
    finally:
        database.close()
        if is_new:
            path.unlink(missing_ok=True)


@contextmanager
def _delimited_writer(file: IO[bytes], layout: Layout) -> Iterator[Write]:
    delimiter = layout.delimiter or ("\t" if layout.format == "tsv" else ",")
    needs_header = layout.header
    cell = _flat if layout.verbatim else _guarded

    def write(columns: Columns) -> None:
        nonlocal needs_header
        lines = _Lines()
        writer = csv.writer(lines, delimiter=delimiter)
        if needs_header:
            writer.writerow(map(cell, columns))
            needs_header = False
        rows = zip(*(_cells(values, cell) for values in columns.values()), strict=True)
        if layout.verbatim and delimiter == "\t" and not layout.header:
            _write_unquoted(rows, lines, writer)
        else:
            writer.writerows(rows)
        file.write(lines.getvalue().encode(errors="backslashreplace"))

    yield write


def _cells(values: Any, cell: Callable[[Any], Any]) -> list[Any]:
    return as_list(values) if is_plain_numbers(values) else list(map(cell, as_list(values)))


def _write_unquoted(rows: Iterator[tuple[Any, ...]], lines: io.StringIO, writer: Any) -> None:
    """Write lines such as `label<tab>text`, in which a quotation mark is a character like any other."""
    for row in rows:
        line = "\t".join(map(str, row))
        if line.count("\t") < len(row) and "\n" not in line:
            lines.write(line)
        else:
            writer.writerow(row)


class _Lines(io.StringIO):
    """Ends rows with LF. The csv module must believe in CRLF, or it would leave a CR inside a cell unquoted."""

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


@contextmanager
def _json_lines_writer(file: IO[bytes]) -> Iterator[Write]:
    def write(columns: Columns) -> None:
        file.write(b"".join(row + b"\n" for row in _json_objects(columns)))

    yield write


@contextmanager
def _json_array_writer(file: IO[bytes]) -> Iterator[Write]:
    separator = b"\n"

    def write(columns: Columns) -> None:
        nonlocal separator
        for row in _json_objects(columns):
            file.write(separator + row)
            separator = b",\n"

    file.write(b"[")
    yield write
    file.write(b"\n]\n")


@contextmanager
def _arrow_writer(file: IO[bytes], format: str) -> Iterator[Write]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    with ExitStack() as stack:
        writer = schema = None

        def write(columns: Columns) -> None:
            nonlocal writer, schema
            try:
                table = pa.table(dict(columns))
                if writer is None:
                    # A column that is empty so far may hold anything later, and anything can become text.
                    schema = pa.schema([f.with_type(pa.string()) if f.type == pa.null() else f for f in table.schema])
                    start = ParquetWriter if format == "parquet" else pa.ipc.new_file
                    writer = stack.enter_context(start(file, schema))
                table = table.cast(schema)
            except (pa.ArrowException, ValueError) as error:
                raise InputError(f"A column holds values of several types: {error}. Write .jsonl or .csv.") from None
            writer.write_table(table)

        yield write


@contextmanager
def _workbook_writer(file: IO[bytes], name: str) -> Iterator[Write]:
    from ngramlab.text.tables.sheets import new_sheet

    with new_sheet(file, name) as sheet:
        yield lambda columns: sheet.add(list(columns), [list(map(_flat, row)) for row in _rows(columns)])


@contextmanager
def _typeset_writer(file: IO[bytes], format: str) -> Iterator[Write]:
    """Hold the rows until the end, when it is known which columns are numbers."""
    names: list[str] = []
    rows: list[list[Any]] = []

    def write(columns: Columns) -> None:
        names[:] = columns
        rows.extend([_flat(value) for value in row] for row in _rows(columns))

    yield write
    table = markdown_table if format == "markdown" else latex_table
    file.write(table(names, rows).encode(errors="backslashreplace"))


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*map(as_list, columns.values()), strict=True)


def _json_objects(columns: Columns) -> Iterator[bytes]:
    return (json_text(dict(zip(columns, row, strict=True))) for row in _rows(columns))


def _flat(value: Any) -> Any:
    """Return a value as one cell: a list or an object becomes JSON, and NaN an empty cell."""
    if isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, list | tuple | dict):
        return json_text(value).decode()
    return value.hex() if isinstance(value, bytes) else value


def _guarded(value: Any) -> Any:
    value = _flat(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _for_json(value: Any) -> Any:
    """Return what orjson can write in place of a value that it cannot."""
    if hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.hex() if isinstance(value, bytes) else str(value)
