"""A table file as rows of text with their line numbers: delimited text, JSON Lines or a workbook.

Titles, headers and empty rows are still there; `tables` sorts them out.
"""

import csv
import io
import json
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ngramlab.errors import InputError, UsageError
from ngramlab.progress import Advance, log
from ngramlab.text.cells import TEXT_NAMES, is_number, key
from ngramlab.text.decoding import display_name, open_bytes, read_chunks, split_lines

#: A line number from 1, and the cells that start on it.
Row = tuple[int, list[str]]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
#: The layout is judged from this many rows.
SAMPLE_ROWS = 1000
_DIALECT_CHARACTERS = 20_000
_CELL_CHARACTERS = 1 << 30
_QUOTED = re.compile(r'(?<![^\n\t;,|])"(?:[^"]|"")*+(?:"|\Z)')
_SURROGATE = re.compile("[\ud800-\udfff]")


class Records(NamedTuple):
    rows: Iterator[Row]
    delimiter: str = ""
    #: The column names, where the format itself gives them.
    names: list[str] | None = None
    #: Of delimited text, the lines that `rows` has not reached.
    lines: "Lines | None" = None


def read_records(
    path: Path, encoding: str | None, delimiter: str | None, sheet: str | None, advance: Advance | None
) -> Records:
    """Return the rows of a file, telling its format from its suffix and its start."""
    name, suffix = display_name(path), format_suffix(path)
    if suffix in WORKBOOK_SUFFIXES:
        return Records(_workbook_rows(path, sheet))
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise UsageError(f"{delimiter!r} cannot separate cells. Give one character, such as ';'.")
    rest = split_lines(_without_end_mark(read_chunks(path, encoding, advance)))
    start = list(islice(rest, SAMPLE_ROWS))
    first = next((line.strip() for line in start if line.strip()), "")
    if suffix in JSON_SUFFIXES or re.match(r'\[$|(\[\s*)?\{\s*"', first):
        return _json_records(chain(start, rest), name, is_array=first.startswith("["))
    if declared := re.fullmatch(r'"?sep=(.)"?', start[0] if start else ""):
        delimiter, start[0] = delimiter or declared[1], ""
    delimiter = delimiter or _find_delimiter(start, suffix)
    lines = Lines(map(str.strip, chain(start, rest)) if delimiter == " " else chain(start, rest))
    return Records(_delimited_rows(start, lines, delimiter, name), delimiter, lines=lines)


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case, looking past one for compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name.lower())).suffix


def _without_end_mark(chunks: Iterable[str]) -> Iterator[str]:
    """Leave out the Ctrl-Z with which DOS programs end a file."""
    held = ""
    for chunk in filter(None, chunks):
        text = chunk.removesuffix("\x1a")
        yield held + text
        held = chunk[len(text) :]


def _find_delimiter(start: list[str], suffix: str) -> str:
    """Return the character between cells: a space for aligned columns, and nothing for a single column."""
    lines = [line for line in start if line.strip() and not line.startswith("#")]
    if not lines or key(lines[0].strip('"')) in set(TEXT_NAMES) - {"title"}:
        return ""
    if "," not in lines[0] and all(is_number(line) for line in lines[1:]) and not _is_aligned(lines):
        return ""  # One column of numbers, perhaps with decimal commas.
    sample = "\n".join(lines)[:_DIALECT_CHARACTERS].replace("\0", "")  # clevercsv refuses a NUL.
    candidates = [mark for mark in "\t;,|" if mark in sample]
    if "\t" in candidates and (suffix in (".tsv", ".tab") or all("\t" in line for line in lines)):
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
    rows = [line.split() for line in lines]
    below = rows[len(rows) // 2 :]
    return len(rows[0]) > 1 and all(len(row) == len(below[0]) > 1 and any(map(is_number, row)) for row in below)


class Lines:
    """Numbered lines, which can be given back to be read again."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.ahead = enumerate(lines, 1)
        self.returned: deque[tuple[int, str]] = deque()

    def take(self, count: int) -> list[tuple[int, str]]:
        taken = [self.returned.popleft() for _ in range(min(count, len(self.returned)))]
        return taken + list(islice(self.ahead, count - len(taken)))

    def give_back(self, taken: list[tuple[int, str]]) -> None:
        self.returned.extendleft(reversed(taken))


def _delimited_rows(start: list[str], lines: Lines, delimiter: str, name: str) -> Iterator[Row]:
    """Yield rows, quoted as spreadsheets quote them. A line whose quotes do not pair up is taken as it stands.

    Tab-separated files often quote nothing, so there one such line near the start makes every quote ordinary text.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _CELL_CHARACTERS))
    separator = delimiter or "\n"
    dialect = csv.reader([], delimiter=delimiter or "\x1f", skipinitialspace=True, strict=True).dialect
    plain_lines = [line for line in start if line and '"' not in line] or start or [""]
    width = Counter(line.count(separator) + 1 for line in plain_lines).most_common(1)[0][0]
    quoting = not (delimiter == "\t" and _has_stray_quote(start, dialect))
    ahead, returned = lines.ahead, lines.returned
    taken: list[tuple[int, str]] = []

    def record_lines() -> Iterator[str]:
        yield taken[0][1] + "\n"
        while following := (returned.popleft() if returned else next(ahead, None)):
            taken.append(following)
            yield following[1] + "\n"

    while entry := (returned.popleft() if returned else next(ahead, None)):
        number, line = entry
        if delimiter != " " and not (quoting and '"' in line):
            yield number, line.split(separator)
            continue
        taken, cells = [entry], None
        with suppress(csv.Error):
            cells = next(csv.reader(record_lines(), dialect))
        # Two stray quotes can pass for one long cell, but then each line between them is a whole row.
        swallowed = delimiter == "\t" and len(taken) > 1 and all(t.count("\t") + 1 == width > 1 for _, t in taken)
        if cells is None or swallowed:
            lines.give_back(taken[1:])
            cells = _unpaired(line, dialect, width, f"Line {number:,} of {name}")
        yield number, cells


def _unpaired(line: str, dialect: Any, width: int, where: str) -> list[str]:
    with suppress(csv.Error):  # Spaces after a closing quote.
        mark = re.escape(dialect.delimiter)
        return next(csv.reader([re.sub(f'" +(?={mark}|$)', '"', line)], dialect))
    cells = line.split(dialect.delimiter)
    if len(cells) != width:
        raise InputError(f'{where} has a quote that is not closed. Close it, and write a quote inside a cell as "".')
    return cells


def _has_stray_quote(start: list[str], dialect: Any) -> bool:
    reader = csv.reader(start, dialect)
    try:
        deque(reader, maxlen=0)
    except csv.Error:
        return reader.line_num < SAMPLE_ROWS  # The sample may end inside a cell.
    return False


def _json_records(lines: Iterator[str], name: str, is_array: bool) -> Records:
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False).decode

    def parse(number: int, text: str) -> Any:
        try:
            return decode(text)
        except json.JSONDecodeError as error:
            cause, number = error.msg, number + error.lineno - 1
        except RecursionError:
            cause = "nested too deeply"
        raise InputError(f"Line {number:,} of {name} is not JSON ({cause}). Give one whole object a line.")

    def fields(number: int, record: Any) -> tuple[int, dict[str, Any]]:
        if not isinstance(record, dict):
            raise InputError(f'Line {number:,} of {name} is no JSON object. Write it as {{"text": "..."}}.')
        return number, record

    if is_array:
        objects = (fields(*entry) for entry in enumerate(parse(1, "\n".join(lines)), 1))
    else:
        objects = (fields(number, parse(number, line)) for number, line in enumerate(lines, 1) if line.strip())
    start = list(islice(objects, SAMPLE_ROWS))
    names = list(dict.fromkeys(field for _, record in start for field in record))
    rows = ((number, [_json_cell(record.get(field)) for field in names]) for number, record in chain(start, objects))
    return Records(rows, names=[_json_cell(field) for field in names])


def _json_cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _workbook_rows(path: Path, wanted: str | None) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with open_bytes(path) as (stream, _):
        content = io.BytesIO(stream.read())
    try:
        book = CalamineWorkbook.from_filelike(content)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = visible if wanted is None else [name for name in book.sheet_names if key(name) == key(wanted)]
        if not names:
            raise InputError(f"{path} has no sheet {wanted!r}. Give --sheet one of: {', '.join(book.sheet_names)}.")
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if sum(other.height > 0 for other in sheets) > 1:
        log.warning("Read the largest sheet of %s, %r. Choose another with --sheet.", path, sheet.name)
    for number, values in enumerate(sheet.to_python(skip_empty_area=False), 1):
        yield number, [repr(value).removesuffix(".0") if isinstance(value, float) else str(value) for value in values]
