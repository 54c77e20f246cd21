"""The quick way through a large delimited table: compiled code takes runs of regular rows, and their plain numbers.

It decides nothing. It stops at any row that is in doubt, and leaves that to `delimited` and `tables`, where every
rule and message lives. A cell that is not a plain number is left to `columns` in the same way.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import borrowing_kernel, kernel
from ngramlab.text.tables.delimited import Lines, Row
from ngramlab.text.tables.numerals import parse_numbers

#: Fewer bytes than this are not worth loading or calling compiled code for.
BULK_BYTES = 1 << 14
_TAB, _NEWLINE, _SPACE, _QUOTE = b'\t\n "'


class Packed(NamedTuple):
    """Rows as UTF-8, with a zero byte after each cell. Cell c of all is `data[starts[c] : starts[c + 1] - 1]`."""

    lines: Array
    width: int
    data: Array
    starts: Array

    def rows(self) -> Iterator[Row]:
        cells = iter(_split(self.data))
        return zip(self.lines.tolist(), map(list, zip(*[cells] * self.width, strict=False)), strict=True)

    def text(self, column: int, rows: Array) -> list[str]:
        """Return a column's cells in these rows."""
        return _split(_gather(self.data, self.starts, rows * self.width + column))

    def numbers(self, decimal: str) -> Array:
        """Return a row of values for each column, with NaN for each cell that is no plain number with this mark."""
        values = np.empty((self.width, len(self.lines)))
        parse_numbers(self.data, self.starts, ord(decimal or "0"), values)
        return values


def pack(lines: Lines, places: Sequence[int], header: list[str] | None) -> Packed:
    """Take the rows that `lines` has at hand, up to the first in doubt. `places` are those of the columns in a row."""
    source = np.frombuffer(lines.at_hand(), np.uint8)
    is_column = np.zeros(places[-1] + 2, np.bool_)
    is_column[places] = True
    names = "".join(header[place] + "\0" for place in places if place < len(header)) if header else ""
    repeat = np.frombuffer(names.encode(errors="surrogatepass"), np.uint8)
    data, starts = np.empty(len(source), np.uint8), np.empty(len(source) + 1, np.int32)
    offsets = np.empty(len(source) // len(places) + 1, np.int32)
    delimiter = ord(lines.delimiter or "\n")
    rows, used, passed = _pack(source, delimiter, lines.quoting, is_column, repeat, data, starts, offsets)
    first = lines.skip(used, passed)
    starts = starts[: rows * len(places) + 1].copy()
    return Packed(offsets[:rows].astype(np.int64) + first, len(places), data[: starts[-1]].copy(), starts)


def pack_rows(lines: Array, rows: Sequence[list[str]]) -> Packed | None:
    """Pack rows that have been read already, if they are long enough to gain by it and hold no zero byte."""
    data = np.frombuffer(bytearray("\0".join(map("\0".join, rows)) + "\0", "utf-8", "surrogatepass"), np.uint8)
    ends = np.flatnonzero(data == 0)
    if not BULK_BYTES <= len(data) < 1 << 31 or len(ends) != len(rows) * len(rows[0]):
        return None
    return Packed(lines, len(rows[0]), data, np.r_[0, ends + 1].astype(np.int32))


def _split(data: Array) -> list[str]:
    return str(data[:-1].data, errors="surrogatepass").split("\0")


@borrowing_kernel
def _pack(
    source: Array,
    delimiter: int,
    quoting: bool,
    is_column: Array,
    header: Array,
    data: Array,
    starts: Array,
    offsets: Array,
) -> tuple[int, int, int]:
    """Fill in `data`, `starts` and each row's line from 0. Return the numbers of rows, bytes and lines taken.

    `source` ends in a line feed. The last entry of `is_column` stands for every later place.
    """
    rows = used = passed = cells = starts[0] = 0
    while used < len(source):
        if source[used] == _NEWLINE:
            used, passed = used + 1, passed + 1
            continue
        p, first, cell, place, breaks = used - 1, starts[cells], cells, 0, 0
        end, has_quote, has_indent = first, False, False
        while place == 0 or source[p] != _NEWLINE:
            p, start = p + 1, end
            while delimiter == _SPACE == source[p]:
                p += 1
            has_indent |= source[p] == _SPACE
            if quoting and source[p] == _QUOTE:
                p, end, inside = _copy_quoted(source, p + 1, data, end)
                breaks, has_quote = breaks + inside, True
            else:
                p, end, inside = _copy_plain(source, p, delimiter, data, end)
                has_quote |= quoting and inside > 0
            if p < 0 or (source[p] != delimiter and source[p] != _NEWLINE):
                return rows, used, passed
            if is_column[min(place, len(is_column) - 1)]:
                data[end] = 0
                end, cell = end + 1, cell + 1
                starts[cell] = end
            elif end > start:
                return rows, used, passed
            place += 1
        is_short, may_be_stray = place < len(is_column) - 1, breaks > 0 and delimiter in (_TAB, _SPACE)
        if is_short or may_be_stray or (has_quote and has_indent) or not _is_data(data, first, end, header):
            break
        offsets[rows] = passed
        rows, used, passed, cells = rows + 1, p + 1, passed + breaks + 1, cell
    return rows, used, passed


@borrowing_kernel
def _copy_plain(source: Array, p: int, delimiter: int, data: Array, end: int) -> tuple[int, int, int]:
    """Copy a cell from `p` to `end`. Return both places after it, and the number of quotes in it."""
    quotes = 0
    while True:
        byte = source[np.uint64(p)]
        if byte == delimiter or byte == _NEWLINE or byte == 0:  # noqa: SIM109
            return p, end, quotes
        data[np.uint64(end)] = byte
        p, end, quotes = p + 1, end + 1, quotes + (byte == _QUOTE)


@borrowing_kernel
def _copy_quoted(source: Array, p: int, data: Array, end: int) -> tuple[int, int, int]:
    """Do the same up to the closing quote, and count line feeds. The place is -1 if there is no such quote."""
    breaks = 0
    while p < len(source) and source[np.uint64(p)] != 0:
        byte = source[np.uint64(p)]
        if byte == _QUOTE:
            p += 1
            if source[np.uint64(p)] != _QUOTE:
                return p, end, breaks
        data[np.uint64(end)] = byte
        p, end, breaks = p + 1, end + 1, breaks + (byte == _NEWLINE)
    return -1, end, breaks


@borrowing_kernel
def _is_data(data: Array, first: int, end: int, header: Array) -> bool:
    """Whether a packed row is surely neither the header again nor blank. Wide spaces start with C2 and E1 to E3."""
    same = 0
    while end - first == len(header) > same and data[first + same] == header[same]:
        same += 1
    for p in range(first + same if same == len(header) else first, end):
        if _SPACE < data[p] < 0x80 or 0xC2 < data[p] < 0xE1 or data[p] > 0xE3:
            return True
    return False


@kernel
def _gather(data: Array, starts: Array, cells: Array) -> Array:
    size = 0
    for c in cells:
        size += starts[c + 1] - starts[c]
    out, end = np.empty(size, np.uint8), 0
    for c in cells:
        for p in range(starts[c], starts[c + 1]):
            out[end] = data[p]
            end += 1
    return out
