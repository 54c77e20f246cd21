"""Turning the files of Google Books Ngrams into ordinary count files.

They give an n-gram's count for each year, in one of three layouts whose fields are separated by tabs:

    2009    n-gram  year  count  pages  books
    2012    n-gram  year  count  books
    2020    n-gram  year,count,books  year,count,books  ...

The years are added up. Since 2012 each n-gram is listed again with its parts of speech and its dependencies. Those
entries are left out, as they would count the same text several times.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.exchange.parsing import MAX_COUNT, LineError, read_digits, require_utf8
from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.runtime.progress import log
from ngramlab.runtime.threads import thread_map

_DATED_LINE = re.compile(rb"[^\t]+(\t[12]\d{3}(\t\d+){2,3}|(\t[12]\d{3},\d+,\d+)+)")
_ANNOTATED = re.compile(rb"_(NOUN|VERB|ADJ|ADV|PRON|DET|ADP|NUM|CONJ|PRT|X|ROOT|\.)_?( |$)|\S=>\S")
_TAB, _LINE_FEED, _COMMA = b"\t\n,"
_LINES_TO_RECOGNISE = 10
_NO_FAULT = -1


def is_google_books(first_block: bytes) -> bool:
    """Tell whether a file that begins with these lines has one of the layouts."""
    lines = first_block.strip().split(b"\n", _LINES_TO_RECOGNISE)[:_LINES_TO_RECOGNISE]
    return any(lines) and all(_DATED_LINE.fullmatch(line) for line in lines if line)


def as_count_file(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield blocks of lines that hold an n-gram, a tab and a count. An n-gram may recur in the next block."""
    line_number, annotated = 1, 0
    try:
        for line_count, totals in thread_map(_totals, blocks):
            plain = [b"%b\t%d\n" % (gram, total) for gram, total in totals if not _ANNOTATED.search(gram)]
            yield b"".join(plain).replace(b"_START_", b"<s>").replace(b"_END_", b"</s>")
            line_number += line_count
            annotated += len(totals) - len(plain)
    except LineError as error:
        raise error.located(name, line_number) from None
    log.info("%s is laid out as Google Books Ngrams are, so the years were added up.", name)
    if annotated:
        log.info("Left out %s entries with tags such as _NOUN, which repeat the plain ones.", f"{annotated:,}")


def _totals(block: bytes) -> tuple[int, list[tuple[bytes, int]]]:
    """Return the number of lines in a block, and each n-gram with the sum of its years."""
    require_utf8(block)
    line_count = block.count(b"\n")
    starts, stops, totals = np.zeros((3, line_count), np.int64)
    size, fault = _add_years(block, starts, stops, totals)
    if fault != _NO_FAULT:
        raise LineError("an n-gram and its counts by year belong here, as in the first lines", block, fault)
    found = zip(starts[:size].tolist(), stops[:size].tolist(), totals[:size].tolist(), strict=True)
    return line_count, [(block[start:stop], total) for start, stop, total in found]


@kernel
def _add_years(
    block: bytes, starts: NDArray[np.int64], stops: NDArray[np.int64], totals: NDArray[np.int64]
) -> tuple[int, int]:
    """Note where each n-gram starts and stops, and its total over consecutive lines.

    Return how many n-grams there are, and the start of the first faulty line or else `_NO_FAULT`.
    """
    size = at = 0
    while at < len(block):
        start = at
        while block[at] != _TAB and block[at] != _LINE_FEED:
            at += 1
        if at == start and block[at] == _LINE_FEED:
            at += 1
            continue
        if size == 0 or not _same_bytes(block, starts[size - 1], stops[size - 1], start, at):
            starts[size], stops[size] = start, at
            size += 1
        count, at = _line_total(block, at)
        totals[size - 1] += count
        if count < 0 or totals[size - 1] >= MAX_COUNT or block[at] != _LINE_FEED:
            return size, start
        at += 1
    return size, _NO_FAULT


@inline_kernel
def _line_total(block: bytes, at: int) -> tuple[int, int]:
    """Read the numbers that follow an n-gram. Return the sum of its counts (-1 if malformed) and where they end."""
    total, field, previous_separator = 0, 0, _TAB
    while (block[at] == _TAB or block[at] == _COMMA) and total < MAX_COUNT:
        separator = block[at]
        if separator == _TAB and previous_separator == _COMMA:  # Another year begins.
            field = 0
        number, end = read_digits(block, at + 1, 0)
        if end == at + 1:
            return -1, at
        if field == 1:
            total += number
        at, field, previous_separator = end, field + 1, separator
    return total if 3 <= field <= 4 else -1, at


@inline_kernel
def _same_bytes(block: bytes, start: int, stop: int, other_start: int, other_stop: int) -> bool:
    if stop - start != other_stop - other_start:
        return False
    for k in range(stop - start):  # noqa: SIM110  (numba cannot compile a generator)
        if block[start + k] != block[other_start + k]:
            return False
    return True
