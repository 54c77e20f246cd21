"""Where a table starts, and whether its first rows hold names and units, judged from the rows below."""

import re
from itertools import zip_longest
from statistics import multimode

from ngramlab.runtime.progress import log
from ngramlab.text.tables.batch import Row
from ngramlab.text.tables.cells import LABEL_NAMES, TEXT_NAMES, is_missing, is_number, is_prose, key, mostly_numbers

#: This many lines may stand above a table.
MAX_TITLE_ROWS = 30
_DASHES = ("-", "–", "—")
#: Values that are no plain number, and no unit either: <5, 12o, 5 kg, inf, #DIV/0!. A unit may start with 1/ or 10^.
_ODD_VALUE = re.compile(r"[<>≤≥~≈]|#[A-Z]|(?i:[+-]?inf(inity)?$)|(?!1/\D|10\^)[+-]?\.?\d")
_KNOWN_NAMES = frozenset((*TEXT_NAMES, *LABEL_NAMES, "id", "name"))


def split_header(rows: list[Row], header: bool | None, source: str) -> tuple[list[str] | None, list[Row]]:
    """Return the header among a table's first rows, if it has one, and the rows of data below it."""
    titles = 0 if header is False else count_titles(rows)
    if titles:
        log.warning("Skipped what stands above line %s of %s, as a title.", rows[titles][0], source)
    rows = rows[titles:]
    if header is None:
        header = is_header(rows[0][1], [cells for _, cells in rows[1:]])
        if not header:
            log.info("Found no header in %s. If line %s is one, give --header.", source, rows[0][0])
    if not header:
        return None, rows
    if len(rows) > 2 and is_units(rows[1][1], [cells for _, cells in rows[2:]]):
        log.warning("Skipped line %s of %s, as a row of units.", rows[1][0], source)
        return rows[0][1], rows[2:]
    return rows[0][1], rows[1:]


def count_titles(rows: list[Row]) -> int:
    """Return how many of these rows, none of them empty, stand above the table.

    A title is no data, and is narrower than the header or has an empty row between it and the header.
    """
    widths = [sum(map(bool, map(str.strip, cells))) for _, cells in rows]
    usual = max(multimode(widths))
    titles = 0
    for i in range(1, min(len(rows), MAX_TITLE_ROWS + 1)):  # Could the table start at row i?
        line_above, above = rows[i - 1]
        line, first = rows[i]
        rest = [cells for _, cells in rows[i:]]
        is_comment = above[0].startswith("# ") and widths[i - 1] != usual
        is_in_table = _is_data(above, rest) if widths[i - 1] < usual else not is_header(above, rest)
        if is_in_table and not is_comment:
            break
        is_series_header = not above[0].strip() and len(above) == usual == 2  # As pandas writes one column.
        is_plain_title = (is_comment or widths[i - 1] == 1 < usual) and not is_series_header
        after_gap = line > line_above + 1 + sum(cell.count("\n") for cell in above)
        stands_out = after_gap or max(widths[:i]) < widths[i] or usual == 1
        starts_table = stands_out and widths[i] >= usual - 1 and is_header(first, rest[1:])
        if starts_table or (is_plain_title and titles == i - 1):
            titles = i
    return titles


def is_header(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row holds the names of the columns below it. Each column gives a `_vote`."""
    others = [row for row in below if row != cells]
    votes = _votes(cells, others)
    # A header may recur, where files were joined. But so may a row of labels, so it then takes a strong vote.
    return _counts_upwards(cells, others) or (sum(votes) > 0 and (len(others) == len(below) or max(votes) >= 1))


def is_units(cells: list[str], below: list[list[str]]) -> bool:
    """Whether the row under a header holds units: short words or dashes above numbers, and nothing above text."""
    units = 0
    for cell, column in zip(map(str.strip, cells), _columns(below[:50], len(cells)), strict=True):
        if cell and mostly_numbers(column):
            is_value = is_number(cell) or _ODD_VALUE.match(cell) or cell in column
            if is_value or is_prose(cell) or (is_missing(cell) and cell not in _DASHES):
                return False
            units += 1
        elif cell not in ("", *_DASHES) and not _is_note(cell, column):
            return False
    return units > 0


def _is_note(cell: str, column: list[str]) -> bool:
    """Whether a cell is a short remark in brackets, such as "(optional)". In a column of prose it is data."""
    return cell[0] + cell[-1] in ("()", "[]") and not any(map(is_prose, [cell, *column]))


def _votes(cells: list[str], below: list[list[str]]) -> list[float]:
    return list(map(_vote, cells, _columns(below, len(cells))))


def _vote(cell: str, column: list[str]) -> float:
    """Return how strongly a cell looks like the name of a column (above 0), or like one more of its values (below)."""
    start = column[:50]
    if is_missing(cell):
        return 0
    if mostly_numbers(start):
        return -1 if is_number(cell) else 1
    if is_prose(cell) and not cell.rstrip().endswith("?"):  # A survey's columns are named by its questions.
        return -1 if 2 * sum(map(is_prose, start)) > len(start) else 0
    values = {key(value[:100]) for value in set(column)}
    if key(cell) in values:
        return -1
    if key(cell) in _KNOWN_NAMES:
        return 2
    if not column:
        return 0
    if 2 * len(values) <= len(column):  # The values repeat, but this one never does.
        return 0.5
    is_word_above_phrases = cell.strip().isidentifier() and all(" " in value for value in column[:5])
    return 0.25 if is_word_above_phrases else 0


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row with few filled cells is data with values missing, rather than a title."""
    votes = _votes(cells, below)
    return min(votes) < 0 and max(votes) <= 0 and len(cells) >= len(below[-1])


def _counts_upwards(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row is a header of consecutive numbers (years, or pandas's 0, 1, 2), above values of another kind."""
    places = [i for i, cell in enumerate(cells) if cell.isdecimal() and len(cell) < 5]
    values = [int(cells[i]) for i in places]
    if len(values) < max(2, len(cells) - 1) or values != list(range(values[0], values[0] + len(values))):
        return False
    under = [row[i] for row in below[:50] for i in places if i < len(row)]
    if values[0] > 1500:  # Years.
        return not any(cell.isdecimal() and len(cell) == 4 and abs(int(cell) - values[0]) < 100 for cell in under)
    return values[0] == 0 and 10 * sum(cell.isdecimal() for cell in under) < len(under)


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    """Return the cells that are not empty in each of the first `width` columns."""
    columns = [list(filter(None, column)) for column in zip_longest(*rows, fillvalue="")]
    return (columns + [[]] * width)[:width]
