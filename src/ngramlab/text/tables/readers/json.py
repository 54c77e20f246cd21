"""JSON as records: JSON Lines, which is streamed, or a document that holds a list of records."""

import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import orjson

from ngramlab.errors import InputError
from ngramlab.text.decoding import not_utf8
from ngramlab.text.streams import check_size, joined, peek
from ngramlab.text.tables.cells import TEXT_NAMES, key
from ngramlab.text.tables.readers.objects import ObjectReader, Parsed, as_record, read_objects

#: An object with a string under one of these names is a record itself, whatever lists it holds.
_SURE_TEXT_NAMES = ("text", "content", "body")
_USE_LINES = "Save it as JSON Lines."
_SURROGATE = re.compile("[\ud800-\udfff]")
_VALUE_START = re.compile(r"[^\s,]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(
    blocks: Iterator[bytes],
    source: str,
    *,
    is_lines: bool,
    stored_size: int | None,
    tolerant: bool,
    first_line: int,
    expected: Sequence[str],
) -> ObjectReader:
    """Open JSON text. It is streamed if it has a record a line, and otherwise read whole.

    `is_lines` says that its name promises JSON Lines, so that a lone line is a record, whatever lists it holds.
    `stored_size` is its size on disk, or None for a pipe. `tolerant` and `first_line` are those of `Table`, and
    `expected` is that of `ObjectReader`.
    """
    start, blocks = peek(blocks, b"")
    opening = [line.rstrip() for line in _split_lines(start.lstrip())[:10] if line.strip()]
    if first_line > 1 or _has_record_a_line(opening, is_lines):
        lines = _JsonLines(blocks, source, tolerant, first_line)
        return ObjectReader(lines.parts(), lines.look_ahead, expected, is_pipe=stored_size is None)
    check_size(stored_size or 0, source, _USE_LINES)
    values = _parse_document(blocks, source)
    return read_objects(_records_in(values[0]) if len(values) == 1 else values, source)


def _has_record_a_line(opening: list[bytes], is_lines: bool) -> bool:
    """Whether a file's first lines show JSON Lines, rather than one JSON document."""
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
        """Yield the remaining records, and spool their blocks so that `parts` still gives them. Run it to its end."""
        copy, sizes, first = tempfile.TemporaryFile(), [], self._next_line  # noqa: SIM115
        for block in self._blocks:
            sizes.append(copy.write(block))
            lines = _split_lines(block)
            yield self._parse(lines, first)
            first += len(lines)
        self._blocks = _read_back(copy, sizes)

    def _parse(self, lines: list[bytes], first: int) -> Parsed:
        """Parse lines that are numbered from `first`. Blank ones are skipped; a bad one is marked if tolerant."""
        # An error here is an empty line, a fault, or what only Python writes: NaN, or half a surrogate pair.
        with suppress(orjson.JSONDecodeError):
            objects = list(map(orjson.loads, lines))
            if set(map(type, objects)) == {dict}:
                return Parsed(range(first, first + len(lines)), objects, lines)
        filled = {number: line for number, line in enumerate(lines, first) if line.strip()}
        objects, unreadable = [], []
        for number, line in filled.items():
            try:
                objects.append(as_record(self._parse_line(line, number), "Line", number, self._source))
            except InputError:
                if not self._tolerant:
                    raise
                unreadable.append(len(objects))
                objects.append({})
        return Parsed(list(filled), objects, list(filled.values()), unreadable)

    def _parse_line(self, line: bytes, number: int) -> Any:
        """Parse a line with orjson, or else leniently: NaN, a byte-order mark and a trailing comma are allowed."""
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(line)
        text = _decode(line, self._source).strip().removeprefix("\ufeff")
        value, end = _parse_value(text, 0, number, self._source)
        if text[end:] not in ("", ","):
            raise _not_json(number, self._source, "more follows the object")
        return value


def _split_lines(block: bytes) -> list[bytes]:
    """Return lines with their ends. `readlines` is several times quicker than `splitlines`, but splits only at LF."""
    return block.splitlines(keepends=True) if b"\r" in block else io.BytesIO(block).readlines()


def _read_back(copy: IO[bytes], sizes: list[int]) -> Iterator[bytes]:
    with copy:
        copy.seek(0)
        yield from map(copy.read, sizes)


def _decode(data: bytes, source: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise not_utf8(source) from None


def _parse_document(blocks: Iterable[bytes], source: str) -> list[Any]:
    """Return the values in a JSON text: one, or several in a row as `jq` prints them."""
    text, values, position = _decode(joined(blocks, source, _USE_LINES), source), [], 0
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
    """Return a document's list of records: itself, the longest list inside it, or its columns turned into rows."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if any(isinstance(value, str) and key(name) in _SURE_TEXT_NAMES for name, value in document.items()):
        return [document]
    if not _has_column_of_text(document) and (lists := list(_record_lists(document))):
        return max(lists, key=len)
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        if not all(row.isdecimal() for value in values for row in value):
            return [{"key": name, **record} for name, record in document.items()]
        values = [[column.get(row) for row in values[0]] for column in values]  # As pandas writes a frame.
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _has_column_of_text(document: dict[str, Any]) -> bool:
    """Whether a document is lists of one length, of which one has a usual name for text and holds strings."""
    columns = document.values()
    if not all(isinstance(column, list) for column in columns) or len(set(map(len, columns))) > 1:
        return False
    named = [column for name, column in document.items() if key(name).removesuffix("s") in TEXT_NAMES]
    return any(isinstance(value, str) for column in named for value in column)


def _record_lists(document: dict[str, Any]) -> Iterator[list[Any]]:
    """Yield each list of objects in a document, at any depth of nested objects."""
    for value in document.values():
        if isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value):
            yield value
        elif isinstance(value, dict):
            yield from _record_lists(value)
