"""A short cut for large numeric tables: numpy parses a run of plain lines without making a string of each cell."""

import warnings
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramlab.text.cells import Parsed
from ngramlab.text.records import Lines

#: The line numbers of some rows, and their part of each column.
Block = tuple[NDArray, list[Any]]


def parse_in_bulk(lines: Lines, count: int, delimiter: str, numeric: list[bool]) -> Block | None:
    """Return the next `count` lines if each is a whole row, with no quote and a number in every `numeric` column.

    Otherwise return None and leave the lines to be read row by row, which is where every rule and message lives.
    """
    taken = lines.take(count)
    texts = [line for _, line in taken]
    joined, rows = delimiter.join(texts), None
    if '"' not in joined:
        fields = [(f"f{i}", float if is_numeric else object) for i, is_numeric in enumerate(numeric)]
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            rows = np.loadtxt(texts, fields, comments=None, delimiter=delimiter, ndmin=1)
    if rows is None or len(rows) != count:
        lines.give_back(taken)
        return None

    @cache
    def grid() -> NDArray:
        return np.array(joined.split(delimiter), dtype="T").reshape(count, -1)

    def text(i: int) -> NDArray:
        return grid()[:, i]

    parts = [
        Parsed(rows[f"f{i}"].copy(), partial(text, i)) if is_numeric else rows[f"f{i}"].astype("T")
        for i, is_numeric in enumerate(numeric)
    ]
    return np.arange(count) + taken[0][0], parts
