"""Records with named fields: JSON Lines, a JSON document that holds a list of them, or Python dictionaries.

A field is a column from the first record that has it. The fields of an inner object are columns of their own, such
as `author.name`.
"""

import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import orjson

from ngramlab.errors import InputError
from ngramlab.text.decoding import not_utf8
from ngramlab.text.streams import MAX_DOCUMENT_BYTES
from ngramlab.text.tables.batch import SAMPLE_ROWS, Batch, TableReader
from ngramlab.text.tables.cells import TEXT_NAMES, key

#: A field's name, after those of the objects that it lies in.
FieldPath = tuple[Any, ...]

#: An inner object with more fields than this, or deeper, is a mapping such as word counts. It stays one column.
_MOST_INNER_FIELDS, _DEEPEST = 60, 4
_SURROGATE = re.compile("[\ud800-\udfff]")
_VALUE_START = re.compile(r"[^\s,]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Parsed(NamedTuple):
    """Some records, each with its line or its number."""

    lines: Sequence[int]
    objects: list[dict[Any, Any]]
    stored: list[bytes] | None = None
    unreadable: Sequence[int] = ()

    def take(self, rows: Sequence[int]) -> "Parsed":
        stored = None if self.stored is None else [self.stored[i] for i in rows]
        lost = set(self.unreadable)
        unreadable = [new for new, old in enumerate(rows) if old in lost]
        return Parsed([self.lines[i] for i in rows], [self.objects[i] for i in rows], stored, unreadable)


class ObjectBatch(Batch):
    """Records as dictionaries. One that lacks a field has None there."""

    def __init__(self, names: Sequence[str], paths: Sequence[FieldPath], parsed: Parsed) -> None:
        super().__init__(names, parsed.lines)
        self._paths, self._parsed = paths, parsed
        self.stored, self.unreadable = parsed.stored, parsed.unreadable

    def values(self, column: int) -> list[Any]:
        name, *inner = self._paths[column]
        values = [record.get(name) for record in self._parsed.objects]
        for field in inner:
            values = [value.get(field) if isinstance(value, dict) else None for value in values]
        return values

    def take(self, rows: Sequence[int]) -> "ObjectBatch":
        return ObjectBatch(self.names, self._paths, self._parsed.take(rows))

    def records(self) -> list[dict[str, Any]]:
        return self._parsed.objects


class ObjectReader(TableReader):
    """A table of records.

    `look_ahead` yields those that are still to come, and leaves them to be read again. `expected` names fields that
    are columns even if no record has them.
    """

    def __init__(
        self,
        parts: Iterator[Parsed],
        look_ahead: Callable[[], Iterator[Parsed]] | None = None,
        expected: Sequence[str] = (),
    ) -> None:
        self.names = list(expected)
        self._paths: list[FieldPath] = [(name,) for name in expected]
        self._unseen = set(expected)
        self._is_object: dict[FieldPath, bool] = {}
        self._parts, self._look_ahead = parts, look_ahead
        self._first = next(parts, Parsed([], []))
        self._add_fields(self._first.objects)
        self.sample = self._batch(self._first.take(range(min(len(self._first.lines), SAMPLE_ROWS))))

    def batches(self, only: Sequence[int] | None) -> Iterator[Batch]:
        yield self._batch(self._first)
        while parsed := next(self._parts, None):
            if only is None or self._unseen:
                self._add_fields(parsed.objects)
            yield self._batch(parsed)

    def complete_names(self) -> None:
        if self._look_ahead is None:  # The records are in memory already.
            rest = list(self._parts)
            self._parts, coming = iter(rest), iter(rest)
        else:
            coming, self._look_ahead = self._look_ahead(), lambda: iter(())
        for parsed in coming:
            self._add_fields(parsed.objects)

    def _batch(self, parsed: Parsed) -> ObjectBatch:
        return ObjectBatch(self.names, self._paths, parsed)

    def _add_fields(self, objects: list[dict[Any, Any]], outer: FieldPath = ()) -> None:
        """Make a column of each field that is new."""
        for field in dict.fromkeys(chain.from_iterable(objects)):
            path = (*outer, field)
            if self._is_object.get(path) is False:
                continue
            values = [value for record in objects if (value := record.get(field)) is not None]
            inner = [value for value in values if isinstance(value, dict)]
            fits = 0 < len(set().union(*inner)) <= _MOST_INNER_FIELDS and len(path) < _DEEPEST
            self._is_object[path] = len(inner) == len(values) and (path in self._is_object or fits)
            if self._is_object[path]:
                self._add_fields(inner, path)
            else:
                self._add_column(path)

    def _add_column(self, path: FieldPath) -> None:
        name = ".".join(map(str, path))
        if name in self._unseen:
            self._unseen.remove(name)
            self._paths[self.names.index(name)] = path
        else:
            self._paths.append(path)
            self.names.append(name)


def read_json(
    blocks: Iterator[bytes], source: str, is_lines: bool, tolerant: bool, first_line: int, expected: Sequence[str]
) -> ObjectReader:
    """Open JSON text. It is streamed if it has a record a line, and otherwise read whole.

    `is_lines` says that it is known to be JSON Lines, so that a lone line is a record, whatever lists it holds.
    """
    start = next(blocks, b"")
    opening = [line.rstrip() for line in _split_lines(start.lstrip())[:10] if line.strip()]
    blocks = chain([start], blocks)
    if first_line > 1 or _has_record_a_line(opening, is_lines):
        lines = _JsonLines(blocks, source, tolerant, first_line)
        return ObjectReader(lines.parts(), lines.look_ahead, expected)
    values = _parse_document(blocks, source)
    return read_objects(_records_in(values[0]) if len(values) == 1 else values, source)


def _has_record_a_line(opening: list[bytes], is_lines: bool) -> bool:
    if not opening or opening[0].startswith(b"[") or opening[0] == b"{":
        return False
    if is_lines:
        return True
    if len(opening) > 1:
        return any(line.startswith(b"{") and line.endswith(b"}") for line in opening)
    try:  # One line is a whole export, or else the first record in a pipe whose writer may be waiting for an answer.
        record = orjson.loads(opening[0])
    except orjson.JSONDecodeError:
        return False
    return _records_in(record) == [record]


def read_objects(objects: Iterable[Any], source: str) -> ObjectReader:
    """Open an iterable of dictionaries. A string among them is a record's `text`."""

    def parts() -> Iterator[Parsed]:
        numbered = enumerate(objects, 1)
        while part := list(islice(numbered, SAMPLE_ROWS)):
            records = [_as_record(value, "Record", number, source) for number, value in part]
            yield Parsed(range(part[0][0], part[-1][0] + 1), records)

    return ObjectReader(parts())


class _JsonLines:
    """Blocks of JSON Lines, which can be read ahead of their use. What was read ahead waits in a temporary file."""

    def __init__(self, blocks: Iterator[bytes], source: str, tolerant: bool, first_line: int) -> None:
        self._blocks, self._source, self._tolerant, self._next_line = blocks, source, tolerant, first_line

    def parts(self) -> Iterator[Parsed]:
        while (block := next(self._blocks, None)) is not None:
            lines = _split_lines(block)
            parsed = self._parse(lines, self._next_line)
            self._next_line += len(lines)
            if parsed.objects:
                yield parsed

    def look_ahead(self) -> Iterator[Parsed]:
        copy, sizes, first = tempfile.TemporaryFile(), [], self._next_line  # noqa: SIM115
        for block in self._blocks:
            sizes.append(copy.write(block))
            lines = _split_lines(block)
            yield self._parse(lines, first)
            first += len(lines)
        self._blocks = _read_back(copy, sizes)

    def _parse(self, lines: list[bytes], first: int) -> Parsed:
        # An error here is an empty line, a fault, or what only Python writes: NaN, or half a surrogate pair.
        with suppress(orjson.JSONDecodeError):
            objects = list(map(orjson.loads, lines))
            if set(map(type, objects)) == {dict}:
                return Parsed(range(first, first + len(lines)), objects, lines)
        filled = {number: line for number, line in enumerate(lines, first) if line.strip()}
        objects, unreadable = [], []
        for number, line in filled.items():
            try:
                objects.append(_as_record(self._parse_line(line, number), "Line", number, self._source))
            except InputError:
                if not self._tolerant:
                    raise
                unreadable.append(len(objects))
                objects.append({})
        return Parsed(list(filled), objects, list(filled.values()), unreadable)

    def _parse_line(self, line: bytes, number: int) -> Any:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(line)
        text = _decode(line, self._source).strip().removeprefix("\ufeff")
        value, end = _parse_value(text, 0, number, self._source)
        if text[end:] not in ("", ","):
            raise _not_json(number, self._source, "more follows the object")
        return value


def _split_lines(block: bytes) -> list[bytes]:
    """Return lines with their ends. `readlines` is several times quicker than `splitlines`, but knows only one end."""
    return block.splitlines(keepends=True) if b"\r" in block else io.BytesIO(block).readlines()


def _read_back(copy: IO[bytes], sizes: list[int]) -> Iterator[bytes]:
    with copy:
        copy.seek(0)
        yield from map(copy.read, sizes)


def _decode(data: bytes | bytearray, source: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise not_utf8(source) from None


def _parse_document(blocks: Iterable[bytes], source: str) -> list[Any]:
    """Return the values in a JSON text: one, or several in a row as `jq` prints them."""
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{source} is over 1 GB, the limit for one JSON document. Save it as JSON Lines.")
    text, values, position = _decode(data, source), [], 0
    while start := _VALUE_START.search(text, position):
        value, position = _parse_value(text, start.start(), 1, source)
        values.append(value)
    return values


def _parse_value(text: str, start: int, first_line: int, source: str) -> tuple[Any, int]:
    """Return the value that starts at `start`, and where it ends. Half a surrogate pair becomes U+FFFD."""
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        if _ESCAPED_SURROGATE.search(text, start, end):
            value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        raise _not_json(first_line + error.lineno - 1, source, error.msg) from None
    except (RecursionError, ValueError):
        raise _not_json(first_line, source, "too deeply nested, or a number is too long") from None
    return value, end


def _not_json(line: int, source: str, cause: str) -> InputError:
    return InputError(f"Line {line:,} of {source} is not JSON ({cause}). Correct it, or give --format text.")


def _records_in(document: Any) -> list[Any]:
    """Return a document's list of records: itself, its columns turned into rows, or the longest list inside it."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if any(isinstance(value, str) and key(name) in TEXT_NAMES[:3] for name, value in document.items()):
        return [document]
    if lists := list(_record_lists(document)):
        return max(lists, key=len)
    columns = list(document.values())
    if columns and all(isinstance(column, dict) and all(map(str.isdecimal, column)) for column in columns):
        columns = [[column.get(row) for row in columns[0]] for column in columns]  # As pandas writes a frame.
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    if all(isinstance(column, dict) for column in columns):
        return [{"key": name, **record} for name, record in document.items()]
    return [document]


def _record_lists(document: dict[str, Any]) -> Iterator[list[Any]]:
    for value in document.values():
        if isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value):
            yield value
        elif isinstance(value, dict):
            yield from _record_lists(value)


def _as_record(value: Any, unit: str, number: int, source: str) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str) or value is None:
        return {"text": value}
    raise InputError(f'{unit} {number:,} of {source} is no object with fields. Write it as {{"text": "..."}}.')
