"""Sharing a record stream among workers: small files go together, and a large one is cut into pieces.

Plain text, JSON Lines and Parquet can be cut, if they are not compressed. Together, the pieces give the file's records.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ngramlab.errors import UsageError
from ngramlab.text.decoding import NotTextError, is_utf8
from ngramlab.text.folders import File, Piece
from ngramlab.text.opened import Input
from ngramlab.text.records import RecordStream, stored_size
from ngramlab.text.streams import is_stored_plainly, read_blocks
from ngramlab.text.tables.rows import TableInput

#: Takes a file that has just been opened, and returns where its sentences end, or None if it must stay whole.
SplitOf = Callable[[Input], str | None]

#: Where a text can be cut under each split. No abbreviation has seven letters.
_CUTS = {"line": re.compile(rb"\n"), "sentence": re.compile(rb"\n\r?\n|[a-z]{7}\.\r?\n")}


def parts(stream: RecordStream, size: int, split_of: SplitOf = lambda opened: "line") -> Iterator[RecordStream]:
    """Yield streams of about `size` stored bytes each, in order, for other processes to read."""
    if len(stream.files) < len(stream.items) or not stream.files or "-" in [file.path for file in stream.files]:
        raise UsageError("Workers can read only files. Save the text where they can see it.")
    together: list[File] = []
    total = 0
    for file in stream.files:
        for piece in pieces(stream, file, size, split_of):
            together.append(piece)
            total += size if piece.piece else stored_size(piece)
            if total >= size:
                yield stream.of_files(together)
                together, total = [], 0
    if together:
        yield stream.of_files(together)


def pieces(stream: RecordStream, file: File, size: int, split_of: SplitOf = lambda opened: "line") -> list[File]:
    """Return one of a stream's files in pieces of about `size` bytes, or else whole, under its absolute path."""
    file = file._replace(path=os.path.abspath(file.path))  # noqa: PTH100
    if stored_size(file) < 2 * size or stream.reading.get("strip_gutenberg") or not is_stored_plainly(Path(file.path)):
        return [file]
    try:
        opened = stream.opener.open(file)
    except NotTextError:
        return [file]
    columns: tuple[str, ...] = ()
    if isinstance(opened, TableInput):
        columns = tuple(opened.table.names[column] for column in opened.text_columns)
    is_escaped = isinstance(opened, TableInput) and opened.is_escaped
    split = split_of(opened)
    ranges: list[tuple[int, int, int]] = []
    if split and opened.table and opened.format == "parquet":
        ranges = list(_row_group_ranges(opened.table.row_groups, size))
    elif split and opened.table and opened.format == "jsonl" and opened.table.sample.stored:
        ranges = _byte_ranges(file, size, _CUTS["line"], stream.reading.get("encoding"))
    elif split in _CUTS and opened.format == "text":
        ranges = _byte_ranges(file, size, _CUTS[split], stream.reading.get("encoding"))
    if len(ranges) < 2:
        return [file]
    return [file._replace(piece=Piece(*one, opened.format, columns, split, is_escaped)) for one in ranges]


def _row_group_ranges(row_groups: Iterable[tuple[int, int]], size: int) -> Iterator[tuple[int, int, int]]:
    """Yield the first and the stop row group of each piece of about `size` bytes, and 1 for its unused first line."""
    start = end = total = 0
    for end, (_, group_bytes) in enumerate(row_groups, 1):
        total += group_bytes
        if total >= size:
            yield start, end, 1
            start, total = end, 0
    if start < end:
        yield start, end, 1


def _byte_ranges(file: File, size: int, cut: re.Pattern[bytes], encoding: str | None) -> list[tuple[int, int, int]]:
    """Return each piece's start and end in bytes, and its first line's number. Return none unless all is UTF-8."""
    ranges = []
    start = position = 0
    first_line = line = 1
    for block in read_blocks(file.path):
        if not is_utf8(block, encoding):
            return []
        searched = 0
        while found := cut.search(block, max(start + size - position, searched)):
            line += block.count(b"\n", searched, found.end())
            searched = found.end()
            ranges.append((start, position + searched, first_line))
            start, first_line = position + searched, line
        line += block.count(b"\n", searched)
        position += len(block)
    return [*ranges, (start, position, first_line)] if start < position else ranges
