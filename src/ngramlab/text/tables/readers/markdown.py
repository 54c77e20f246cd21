"""Tables as they are copied from a page or a chat: inside a code fence, or drawn with bars as Markdown does."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from ngramlab.errors import InputError
from ngramlab.runtime.progress import log
from ngramlab.text.tables.batch import Row
from ngramlab.text.tables.cells import names_text
from ngramlab.text.tables.readers.delimited import Lines
from ngramlab.text.tables.readers.headers import MAX_TITLE_ROWS

_FENCE = re.compile(r" *(`{3,}|~{3,}) *[\w-]* *")
_RULE = re.compile(r"(?=.*[|+])[ |]*+(:?--++:?[ |+]*+|:-:?[ |+]*+|-:[ |+]*+)++")
#: Under a header this is a rule too. Anywhere else it is a row of missing values.
_SHORT_RULE = re.compile(r" *(\| *:?-:? *)+\| *")
_MARK = re.compile(r"[\t|]|[,;](?! |$)")


def markdown_header(start: list[str]) -> int | None:
    """Return the line, from 1, of the header of a Markdown table, if these first lines of a file open one."""
    for number, (header, line) in enumerate(pairwise(_opening(start)), 1):
        if "|" in header and _is_header_rule(line):
            return number
    return None


def _opening(start: list[str]) -> list[str]:
    """Return the first lines, where a fence or a header may stand: up to an unpaired quote or a table's second row."""
    opening = list(takewhile(lambda line: line.count('"') % 2 == 0, start[: MAX_TITLE_ROWS + 2]))
    if opening and names_text(opening[0]):
        return []
    return opening[: _second_row(opening)]


def _second_row(lines: list[str]) -> int | None:
    """Return the index of the first line that looks like a row, and shares a delimiter with the line before it."""
    marks = (set() if _is_header_rule(line) else set(_MARK.findall(line)) for line in lines)
    return next((i for i, (above, own) in enumerate(pairwise(marks), 1) if above & own), None)


def inside_fence(lines: Lines, name: str) -> Lines:
    """Return only the lines in a code fence, if the table is in one, as it is when copied from a page."""
    start = lines.peek()
    opens = next((i for i, line in enumerate(_opening(start)) if _FENCE.fullmatch(line)), None)
    if opens is None or not _holds_table(start, opens):
        return lines
    every = [line for _, line in lines]
    closes = _fence_end(every, opens)
    if "".join(every[:opens] + every[closes + 1 :]).strip():
        log.warning("Read only the code fence that opens on line %s of %s.", opens + 1, name)
    return Lines([b"\n" * (opens + 1), "".join(line + "\n" for line in every[opens + 1 : closes]).encode()], name)


def _holds_table(start: list[str], opens: int) -> bool:
    """Whether the fence that opens at index `opens` holds rows, or most of the text. Unclosed tildes are no fence."""
    closes = _fence_end(start, opens)
    if closes == len(start) and "~" in start[opens]:
        return False
    inside, outside = start[opens + 1 : closes], start[:opens] + start[closes + 1 :]
    return bool(_second_row(inside)) or len(inside) > sum(bool(line.strip()) for line in outside)


def _fence_end(lines: list[str], opens: int) -> int:
    """Return the index of the line that closes a fence, outside quoted cells if there is such a line."""
    closing = re.sub("[^`~]", "", lines[opens])
    quotes, inside_quotes = 0, []
    for i, line in enumerate(lines[opens + 1 :], opens + 1):
        quotes += line.count('"')
        if line.strip() != closing:
            continue
        if quotes % 2 == 0:
            return i
        inside_quotes.append(i)
    return inside_quotes[0] if inside_quotes else len(lines)


def _is_header_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line) or _SHORT_RULE.fullmatch(line))


def markdown_rows(lines: Lines, header: int, name: str) -> Iterator[Row]:
    """Yield the rows of a Markdown table whose header is on line `header`, without rules such as `|---|`.

    The table may go on after other text, which is skipped with a warning. A second, different header is an error.
    """
    skipped, last_outside = [], 0
    names: list[str] = []
    cells: list[str] = []
    for number, line in lines:
        if number < header or "|" not in line:
            if line.strip(" +-"):
                skipped.append(number)
            if "+-" not in line:  # A rule such as +---+---+ is part of the table.
                last_outside = number
        elif number == header + 1 or (number == last_outside + 2 and _is_header_rule(line)):
            names = names or cells  # The row above this rule is a header.
            if cells != names:
                raise InputError(f"Another table begins on line {number - 1:,} of {name}. Keep one table in a file.")
        elif not _RULE.fullmatch(line):
            parts = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
            cells = [cell.strip().replace("\\|", "|") for cell in (parts if parts[-1] else parts[:-1])]
            yield number, cells
    if skipped:
        log.warning("Skipped the text outside the table in %s, first on line %s.", name, f"{skipped[0]:,}")
