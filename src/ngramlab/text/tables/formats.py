"""Telling a table, and its format, from a file's name or its start. Every command runs this, so it imports little."""

import csv
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ngramlab.text.formats.catalogue import FORMAT_OF_SUFFIX, TABLE_FORMATS
from ngramlab.text.streams import format_suffix
from ngramlab.text.tables.cells import TEXT_NAMES, names_text

_SNIFFED_CHARACTERS, _SNIFFED_LINES = 1 << 16, 20
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:')
#: Names between delimiters. A space after a delimiter would make it a sentence.
_HEADER = re.compile(r'\s*"?(?:\w[\w .#-]{0,40})?"?(?:([,;\t])"?\w[\w .#-]{0,40}"?)+ *(?:[\r\n]|\Z)')
_SHORT_CELL = re.compile(r"[^\t\n]{0,40}[^\s:]\t")
_NUMBERED = re.compile(r"\d+\t")


def table_format(path: Path | str) -> str | None:
    """Return the format of table that a file's name shows, if any."""
    format = FORMAT_OF_SUFFIX.get(format_suffix(path))
    return format if format in TABLE_FORMATS else None


def sniff_table(start: str) -> str | None:
    """Return the format of table that a text's start shows, if any.

    "jsonl", "csv" and "tsv" are sure. Two weaker guesses have no header: in "numbered" each line starts with a
    different number and a tab, and in "tabbed" with any short cell and a tab.
    """
    if _JSON.match(start):
        return "jsonl"
    header = _HEADER.match(start)
    if not header and "\t" not in start[:200]:
        return None
    lines = [line for line in start[:_SNIFFED_CHARACTERS].splitlines()[:_SNIFFED_LINES] if line.strip()]
    if header and _has_text_column(header[0]) and all(header[1] in line or '"' in line for line in lines[1:2]):
        return "tsv" if header[1] == "\t" else "csv"
    if len(start) > _SNIFFED_CHARACTERS:
        lines = lines[:-1]  # It may be cut short.
    if len(lines) < 3 or not all(map(_SHORT_CELL.match, lines)):
        return None
    is_numbered = all(map(_NUMBERED.match, lines)) and len({line.partition("\t")[0] for line in lines}) == len(lines)
    return "numbered" if is_numbered else "tabbed"


def looks_delimited(start: str) -> bool:
    """Whether a text with no file name starts as a delimited table does, whatever its header says.

    Its rows have one width, and no space follows a delimiter as it would in a sentence. A single column needs a usual
    name for text above it.
    """
    lines = start[:_SNIFFED_CHARACTERS].splitlines(keepends=True)
    if len(start) >= _SNIFFED_CHARACTERS:
        lines = lines[:-1]  # It may be cut short.
    if len(lines) > 1 and names_text(lines[0]):
        return True
    for delimiter in ",;":
        rows = _first_rows(lines, delimiter)
        if len(rows) < 2 or len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
            continue
        later_cells = [cell for row in rows for cell in row[1:]]
        # A comma inside a number, as in "paid 1,200 for it", parts no cells.
        pairs = [(row[i], row[i + 1]) for row in rows for i in range(len(row) - 1)]
        in_number = sum(left[-1:].isdigit() and " " in left and right[:1].isdigit() for left, right in pairs)
        in_sentence = sum(cell.startswith(" ") for cell in later_cells) + in_number
        if 10 * in_sentence <= len(later_cells) and any(later_cells) and (len(rows) > 2 or _HEADER.match(start)):
            return True
    return False


def is_frame(value: object) -> bool:
    """Whether a value looks like a data frame of pandas, Polars, pyarrow or their like."""
    return hasattr(type(value), "columns") or hasattr(type(value), "__narwhals_dataframe__")


def _has_text_column(header: str) -> bool:
    """Whether a header line has a usual name for text, alone or as the end of a name such as `full_text`."""
    names = [name.strip().strip('"').lower() for name in re.split("[,;\t]", header)]
    return any(re.split("[_.]", name)[-1] in TEXT_NAMES for name in names)


def _first_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """Return the first rows that are not empty, up to any whose quotes do not pair up, as the last may not."""
    rows = []
    with suppress(csv.Error):
        for row in islice(csv.reader(lines, delimiter=delimiter, strict=True), _SNIFFED_LINES):
            if row:
                rows.append(row)
    return rows
