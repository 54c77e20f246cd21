"""Delimited text as rows of cells: which character separates them, and what the quotes mean."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ngramlab.errors import InputError
from ngramlab.text.decoding import not_utf8
from ngramlab.text.streams import with_line_feeds
from ngramlab.text.tables.batch import SAMPLE_ROWS, Row
from ngramlab.text.tables.cells import is_number, names_text

_DIALECT_CHARACTERS = 20_000
_CELL_CHARACTERS = 1 << 30
_QUOTED = re.compile(r'(?<![^\n\t;,|])"(?:[^"]|"")*+(?:"|\Z)')


class Lines:
    """Numbered lines, to take one by one or many at once. They can be given back to be read again."""

    def __init__(self, blocks: Iterable[bytes], source: str) -> None:
        self._blocks, self._source = filter(None, map(_tidied, blocks)), source
        self._block, self._position, self._number = b"", 0, 0
        self._returned: deque[tuple[int, str]] = deque()
        self.bytes_read = 0

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> tuple[int, str]:
        if self._returned:
            return self._returned.popleft()
        if self._position == len(self._block) and not self._load_block():
            raise StopIteration
        start, end = self._position, self._block.index(b"\n", self._position)
        self._position, self._number = end + 1, self._number + 1
        try:
            return self._number, self._block[start:end].decode()
        except UnicodeDecodeError as error:
            raise not_utf8(self._source, error) from None

    def peek(self) -> list[str]:
        """Return the next `SAMPLE_ROWS` lines without taking them."""
        start = list(islice(self, SAMPLE_ROWS))
        self.give_back(start)
        return [line for _, line in start]

    def give_back(self, taken: list[tuple[int, str]]) -> None:
        self._returned.extendleft(reversed(taken))

    def at_hand(self) -> bytes:
        """Return the rest of the loaded block without taking it, or nothing while lines that were given back wait."""
        if self._returned:
            return b""
        if self._position == len(self._block):
            self._load_block()
        return self._block[self._position :]

    def skip(self, size: int, lines: int) -> int:
        """Take `size` of the bytes `at_hand`, which hold `lines` lines. Return the number of the first line."""
        first = self._number + 1
        self._position += size
        self._number += lines
        return first

    def _load_block(self) -> bool:
        self._block, self._position = next(self._blocks, b""), 0
        self.bytes_read += len(self._block)
        return bool(self._block)


class Dialect(NamedTuple):
    #: What separates cells: a space for aligned columns, and nothing for a single column.
    delimiter: str
    #: Whether quotes are more than text.
    quoting: bool

    @classmethod
    def of(cls, start: list[str], delimiter: str) -> "Dialect":
        """Return the dialect for a file's first lines. This also raises the `csv` module's global limit on a cell.

        Tab-separated files often quote nothing, so there one stray quote near the start makes every quote plain text.
        """
        csv.field_size_limit(max(csv.field_size_limit(), _CELL_CHARACTERS))
        return cls(delimiter, quoting=not (delimiter == "\t" and _has_stray_quote(start)))

    @property
    def separator(self) -> str:
        """The delimiter for a CSV parser, which needs one even for a single column."""
        return self.delimiter or "\x1f"


def delimited_rows(lines: Lines, dialect: Dialect, name: str) -> Iterator[Row]:
    """Yield rows, quoted as spreadsheets quote them. A line whose quotes do not pair up is taken as it stands."""
    (delimiter, quoting), start = dialect, lines.peek()
    separator = delimiter or "\n"
    csv_dialect = csv.reader([], delimiter=dialect.separator, skipinitialspace=True, strict=True).dialect
    plain_lines = [line for line in start if line and '"' not in line] or start or [""]
    width = Counter(line.count(separator) + 1 for line in plain_lines).most_common(1)[0][0]

    def record_lines(taken: list[tuple[int, str]]) -> Iterator[str]:
        """Yield a row's first line, and further lines as the CSV parser asks for them, adding those to `taken`."""
        yield taken[0][1] + "\n"
        for following in lines:
            taken.append(following)
            yield following[1] + "\n"

    for number, line in lines:
        line = line.strip() if delimiter == " " else line
        if delimiter != " " and not (quoting and '"' in line):
            yield number, line.split(separator)
            continue
        taken, cells = [(number, line)], None
        with suppress(csv.Error):
            cells = next(csv.reader(record_lines(taken), csv_dialect))
        # Two stray quotes can pass for one long cell, but then each line between them is a whole row.
        swallowed = delimiter == "\t" and len(taken) > 1 and all(t.count("\t") + 1 == width > 1 for _, t in taken)
        if cells is None or swallowed:
            lines.give_back(taken[1:])
            cells = _unpaired(line, csv_dialect, width, f"Line {number:,} of {name}")
        yield number, cells


def find_delimiter(start: list[str], is_tsv: bool) -> str:
    """Return the character between cells: a space for aligned columns, and nothing for a single column."""
    lines = [line for line in start if line.strip() and not line.startswith("#")]
    if not lines or names_text(lines[0]):
        return ""
    if "," not in lines[0] and lines[1:] and all(map(is_number, lines[1:])) and not _is_aligned(lines):
        return ""  # One column of numbers, perhaps with decimal commas.
    sample = "\n".join(lines)[:_DIALECT_CHARACTERS].replace("\0", "")  # clevercsv refuses a NUL.
    candidates = [mark for mark in "\t;,|" if mark in sample]
    if "\t" in candidates and (is_tsv or all("\t" in line for line in lines)):
        return "\t"
    # Commas in long quoted prose would outvote the one mark that stands outside the quotes.
    unquoted = _QUOTED.sub("", sample)
    if len(outside := [mark for mark in candidates if mark in unquoted]) == 1:
        candidates = outside
    if len(candidates) > 1:
        from clevercsv import Detector

        dialect = Detector().detect(sample, delimiters=candidates)
        candidates = [dialect.delimiter] if dialect and dialect.delimiter else candidates
    if candidates and (candidates[0] in lines[0] or 2 * sum(candidates[0] in line for line in lines) >= len(lines)):
        return candidates[0]
    return " " if _is_aligned(lines) else ""


def _is_aligned(lines: list[str]) -> bool:
    """Whether lines are columns aligned by spaces: the later half all have as many cells, with a number among them."""
    rows = [line.split() for line in lines]
    below = rows[len(rows) // 2 :]
    return len(rows[0]) > 1 and all(len(row) == len(below[0]) > 1 and any(map(is_number, row)) for row in below)


def _unpaired(line: str, dialect: Any, width: int, where: str) -> list[str]:
    """Return the cells of a line that the CSV parser refused, with its quotes as text. Raise unless it has `width`."""
    with suppress(csv.Error):  # Spaces after a closing quote.
        mark = re.escape(dialect.delimiter)
        return next(csv.reader([re.sub(f'" +(?={mark}|$)', '"', line)], dialect))
    cells = line.split(dialect.delimiter)
    if len(cells) != width:
        raise InputError(f'{where} has a quote that is not closed. Close it, and write a quote inside a cell as "".')
    return cells


def _has_stray_quote(start: list[str]) -> bool:
    reader = csv.reader(start, delimiter="\t", skipinitialspace=True, strict=True)
    try:
        deque(reader, maxlen=0)
    except csv.Error:
        return reader.line_num < SAMPLE_ROWS  # The sample may end inside a cell.
    return False


def _tidied(block: bytes) -> bytes:
    """Return lines that each end in a line feed, without the Ctrl-Z with which DOS programs end a file."""
    block = with_line_feeds(block)
    return block[:-2] + b"\n" if block.endswith(b"\x1a\n") else block
