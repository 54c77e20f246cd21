"""A table file as rows of text with their line numbers: delimited text, Markdown, JSON Lines or a workbook.

Titles, headers and empty rows are still there; `tables` sorts them out.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime.progress import log
from ngramlab.text.decoding import display_name, format_suffix, open_bytes
from ngramlab.text.tables.cells import key
from ngramlab.text.tables.delimited import SAMPLE_ROWS, Lines, Row, delimited_rows, find_delimiter, names_text

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
#: This many lines may stand above a table.
MAX_TITLE_ROWS = 30
_FENCE = re.compile(r" *(`{3,}|~{3,}) *[\w-]* *")
_RULE = re.compile(r"(?=.*[|+])[ |]*+(:?--++:?[ |+]*+|:-:?[ |+]*+|-:[ |+]*+)++")
#: Under a header this is a rule too. Anywhere else it is a row of missing values.
_SHORT_RULE = re.compile(r" *(\| *:?-:? *)+\| *")
_MARK = re.compile(r"[\t|]|[,;](?! |$)")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Records(NamedTuple):
    rows: Iterator[Row]
    delimiter: str = ""
    #: The column names, where the format itself gives them.
    names: list[str] | None = None
    #: Of delimited text, the lines that `rows` has not reached.
    lines: Lines | None = None


def read_records(path: Path, chunks: Iterable[str], delimiter: str | None, sheet: str | None) -> Records:
    """Return the rows of a file whose text, if it is text, is `chunks`. Its suffix and its start tell its format."""
    name, suffix = display_name(path), format_suffix(path)
    if suffix in WORKBOOK_SUFFIXES:
        return Records(_workbook_rows(path, sheet))
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise UsageError(f"{delimiter!r} cannot separate cells. Give one character, such as ';'.")
    lines = _inside_fence(Lines(chunks), name)
    start = lines.peek()
    first = next((line.strip() for line in start if line.strip()), "")
    if suffix in JSON_SUFFIXES or re.match(r'\[$|(\[\s*)?\{\s*"', first):
        return _json_records(lines, name, is_array=first.startswith("["))
    for number, (header, line) in enumerate(pairwise(_opening(start)), 1):
        if delimiter in (None, "|") and "|" in header and _is_header_rule(line):
            return Records(_markdown_rows(lines, number, name), "|")
    if declared := re.fullmatch(r'"?sep=(.)"?', start[0] if start else ""):
        delimiter = delimiter or declared[1]
        next(lines)
    delimiter = delimiter or find_delimiter(start, suffix)
    return Records(delimited_rows(lines, delimiter, name), delimiter, lines=lines)


def _opening(start: list[str]) -> list[str]:
    """Return the lines that may stand above a table: not those inside a quoted cell, nor those after its first rows."""
    opening = list(takewhile(lambda line: line.count('"') % 2 == 0, start[: MAX_TITLE_ROWS + 2]))
    if opening and names_text(opening[0]):
        return []
    return opening[: _second_row(opening)]


def _second_row(lines: list[str]) -> int | None:
    """Return the index of the first line that looks like a row, and shares a delimiter with the line before it."""
    marks = (set() if _is_header_rule(line) else set(_MARK.findall(line)) for line in lines)
    return next((i for i, (above, own) in enumerate(pairwise(marks), 1) if above & own), None)


def _inside_fence(lines: Lines, name: str) -> Lines:
    """Return only the lines in a code fence, if the table is in one, as it is when copied from a page."""
    start = lines.peek()
    opens = next((i for i, line in enumerate(_opening(start)) if _FENCE.fullmatch(line)), None)
    if opens is None or not _holds_table(start, opens):
        return lines
    every = [line for _, line in lines]
    closes = _fence_end(every, opens)
    if "".join(every[:opens] + every[closes + 1 :]).strip():
        log.warning("Read only the code fence that opens on line %s of %s.", opens + 1, name)
    return Lines(["\n" * (opens + 1), "\n".join(every[opens + 1 : closes])])


def _holds_table(start: list[str], opens: int) -> bool:
    """Whether a fence holds rows, or most of the text. Tildes that are not closed are only a dividing line."""
    closes = _fence_end(start, opens)
    if closes == len(start) and "~" in start[opens]:
        return False
    inside, outside = start[opens + 1 : closes], start[:opens] + start[closes + 1 :]
    return bool(_second_row(inside)) or len(inside) > sum(bool(line.strip()) for line in outside)


def _fence_end(lines: list[str], opens: int) -> int:
    """Return the index of the line that closes a fence, outside quoted cells if there is such a line."""
    closing, quotes, ends = re.sub("[^`~]", "", lines[opens]), 0, []
    for i, line in enumerate(lines[opens + 1 :], opens + 1):
        quotes += line.count('"')
        if line.strip() == closing:
            ends.append((quotes % 2, i))
    return min(ends)[1] if ends else len(lines)


def _is_header_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line) or _SHORT_RULE.fullmatch(line))


def _markdown_rows(lines: Lines, header: int, name: str) -> Iterator[Row]:
    """Yield the lines with bars, from the number `header` on, but for the rules. A table may go on after a gap."""
    skipped, gap = [], 0
    names: list[str] = []
    cells = names
    for number, line in lines:
        if number < header or "|" not in line:
            skipped += [number] * bool(line.strip(" +-"))
            gap = gap if "+-" in line else number
        elif number == header + 1 or (number == gap + 2 and _is_header_rule(line)):
            names = names or cells
            if cells != names:
                raise InputError(f"Another table begins on line {number - 1:,} of {name}. Keep one table in a file.")
        elif not _RULE.fullmatch(line):
            parts = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
            cells = [cell.strip().replace("\\|", "|") for cell in (parts if parts[-1] else parts[:-1])]
            yield number, cells
    if skipped:
        log.warning("Skipped the text outside the table in %s, first on line %s.", name, f"{skipped[0]:,}")


def _json_records(lines: Lines, name: str, is_array: bool) -> Records:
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
        objects = (fields(*entry) for entry in enumerate(parse(1, "\n".join(line for _, line in lines)), 1))
    else:
        objects = (fields(number, parse(number, line)) for number, line in lines if line.strip())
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
