"""Results with a row for every line or token, formatted a column at a time and not a row at a time.

On a large file, making a Python object for each row would take several times as long as scoring it.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import kernel, sized
from ngramlab.text.tokens import spans

_DIGITS = 6
_POWERS = 10.0 ** np.arange(23)


class Cells(NamedTuple):
    """A column of text: cell i is `data[starts[i]:stops[i]]`. A column of one cell repeats it in every row."""

    data: bytes
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    #: Shorter cells get spaces on their left.
    width: int = 0

    def take(self, rows: NDArray[Any]) -> "Cells":
        return self._replace(starts=self.starts.take(rows), stops=self.stops.take(rows))

    def extended(self, more: "Cells") -> "Cells":
        """Return this column with the cells of `more` after its own."""
        size = len(self.data)
        return Cells(
            self.data + more.data, np.append(self.starts, more.starts + size), np.append(self.stops, more.stops + size)
        )


def strings(texts: Iterable[str]) -> Cells:
    data, found = spans.join([text.encode(errors="backslashreplace") for text in texts])
    return Cells(data, *np.array(found.T, np.int64, order="C"))


def numbers(values: NDArray[Any]) -> Cells:
    """Return numbers or truth values as JSON writes them, with `null` for what is not finite."""
    data = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    stops = np.append(np.flatnonzero(np.frombuffer(data, np.uint8) == ord(",")), len(data) - 1)[: len(values)]
    return Cells(data, np.append(0, stops)[:-1] + 1, stops)


def figures(values: NDArray[Any]) -> Cells:
    """Return numbers for reading: floats have six significant digits, and may be `inf`, `-inf` or `nan`."""
    if values.dtype.kind != "f":
        return numbers(values.astype(np.int64))
    rounded = np.empty(len(values))
    sized(_round, 5 * len(values))(values, _POWERS, rounded)
    cells = numbers(rounded)
    if len(odd := np.flatnonzero(~np.isfinite(values))):
        rows = np.arange(len(values))
        rows[odd] = len(values) + np.arange(len(odd))
        return cells.extended(strings(map(str, values[odd].tolist()))).take(rows)
    return cells


def lines(count: int, columns: Sequence[Cells | str]) -> str:
    """Return `count` rows as one text, with each row's cells end to end. A string is repeated in every row."""
    cells = [strings([column]) if isinstance(column, str) else column for column in columns]
    lengths = np.zeros(count, np.int64)
    for column in cells:
        lengths += np.maximum(column.stops - column.starts, column.width)
    at = np.cumsum(lengths) - lengths
    out = np.full(lengths.sum(), ord(" "), np.uint8)
    for column in cells:
        sized(_put, int(lengths.sum()) // len(cells) + 5 * count)(*column, at, out)
    return str(out.data, "utf-8")


def json_lines(count: int, fields: dict[str, Cells | str | None]) -> str:
    """Return `count` objects, a line each. Cells must be JSON already; other values repeat in every row."""
    columns: list[Cells | str] = []
    for name, value in fields.items():
        columns += [f'{", " if columns else "{"}"{name}": ', value if isinstance(value, Cells) else json.dumps(value)]
    return lines(count, [*columns, "}\n"])


@kernel
def _round(values: Any, powers: Any, out: Any) -> None:
    """Round each value to `_DIGITS` significant digits, but to no fewer than 0 and no more than 22 decimal places."""
    for i in range(len(values)):
        places = 0
        while places + 1 < len(powers) and abs(values[i]) * powers[places] < 10 ** (_DIGITS - 1):
            places += 1
        out[i] = np.rint(values[i] * powers[places]) / powers[places] + 0.0  # Adding 0 drops the sign of -0.


@kernel
def _put(data: bytes, starts: Any, stops: Any, width: int, at: Any, out: Any) -> None:
    """Write a column's cells into `out`, right-aligned, from `at[row]` on. Move each `at[row]` past its cell."""
    for row in range(len(at)):
        cell = uint64(min(row, len(starts) - 1))
        start, length = starts[cell], stops[cell] - starts[cell]
        at[row] += max(length, width)
        first = at[row] - length
        for k in range(length):
            out[uint64(first + k)] = data[uint64(start + k)]
