"""A whole column of a table, as numbers or as labels, with the line of any cell that is at fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.text.tables.batch import TableBatch
from ngramlab.text.tables.cells import (
    decimal_marks,
    has_mark,
    is_missing,
    label_spellings,
    mostly_numbers,
    unit,
    written_number,
)

Array = NDArray[Any]


class Notation(NamedTuple):
    """How to read a cell such as 1,234, which fits either decimal mark."""

    #: The mark that was given, or that the table's start shows.
    decimal: str | None
    #: Whether 1.234 is ambiguous too, as it is in a file delimited by semicolons.
    doubt_points: bool

    @property
    def sure_mark(self) -> str:
        """The decimal mark to assume without looking at the whole column, or "" if none is safe."""
        return self.decimal or ("" if self.doubt_points else ".")


class Coded(NamedTuple):
    """A dictionary-encoded column: its distinct `texts`, and for each row the index of its text."""

    texts: list[str]
    codes: Array

    def counts(self) -> dict[str, int]:
        return dict(zip(self.texts, np.bincount(self.codes, minlength=len(self.texts)).tolist(), strict=True))

    def tolist(self) -> list[str]:
        return np.array(self.texts, object)[self.codes].tolist()

    def first_row(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts.index(text)))


@dataclass(frozen=True, eq=False)
class Column:
    """The cells at one `index` of a table's `batches`, with the line of each."""

    name: str
    index: int
    batches: Sequence[TableBatch]
    lines: Array
    source: str
    notation: Notation

    @classmethod
    def of_batches(
        cls, batches: list[TableBatch], names: Mapping[int, str], source: str, notation: Notation
    ) -> list["Column"]:
        """Return the column at each index of `names`."""
        lines = np.concatenate([np.fromiter(batch.lines, np.int64) for batch in batches])
        return [cls(name, index, batches, lines, source, notation) for index, name in names.items()]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of the values are numbers, judged from rows spread evenly over the table."""
        step = len(self.lines) // 1000 + 1
        return mostly_numbers(self.text(np.arange(0, len(self.lines), step)))

    @cached_property
    def cells(self) -> Coded:
        """The text of every cell. The distinct texts are numbered in order of first appearance."""
        code_of = _Numbering()
        codes = [np.fromiter(map(code_of.__getitem__, batch.cells(self.index)), np.int64) for batch in self.batches]
        return Coded(list(code_of), np.concatenate(codes))

    @cached_property
    def labels(self) -> Coded:
        """The cells as labels, with spellings merged as in `merge_labels`. The distinct labels are sorted."""
        spellings = label_spellings(self.cells.counts())
        code_of = {label: code for code, label in enumerate(sorted(set(spellings.values())))}
        return Coded(list(code_of), np.array([code_of[label] for label in spellings.values()])[self.cells.codes])

    def numbers(self) -> Array:
        """Return the cells as numbers, with NaN for a missing value. Any other text is an error."""
        parts = [batch.plain_numbers(self.index, self.notation.sure_mark) for batch in self.batches]
        plain = [part for part in parts if part is not None]
        values = np.concatenate(plain) if len(plain) == len(parts) else self._written_numbers()
        if np.isinf(values).any():
            raise self.refusal(int(np.isinf(values).argmax()), "is not finite. Correct it, or leave the cell empty")
        return values

    def text(self, rows: Array) -> list[str]:
        """Return the cells in these rows, which are in rising order."""
        texts, start = [], 0
        for batch in self.batches:
            low, high = np.searchsorted(rows, [start, start + len(batch)])
            if low < high:
                texts += batch.cells_at(self.index, (rows[low:high] - start).tolist())
            start += len(batch)
        return texts

    def without_last_row(self) -> "Column":
        *others, last = self.batches
        return replace(self, batches=[*others, last.take(range(len(last) - 1))], lines=self.lines[:-1])

    def refusal(self, row: int, cause: str) -> InputError:
        """Return the error for one cell. `cause` follows its line, text and column, and gives the next step."""
        cell = self.text(np.array([row]))[0].strip()[:40]
        return InputError(f"Line {self.lines[row]:,} of {self.source}: {cell!r} in column {self.name!r} {cause}.")

    def _written_numbers(self) -> Array:
        """Read numbers with units, brackets or marks between thousands, all of them by the same rule."""
        decimal, doubt_points = self.notation
        first_row = self.cells.first_row
        marks = {cell: decimal_marks(cell) for cell in self.cells.texts if not is_missing(cell)}
        misfits = {mark: [cell for cell, fitting in marks.items() if mark not in fitting] for mark in ".,"}
        mark = min(",." if decimal == "," else ".,", key=lambda mark: len(misfits[mark]))
        if misfits[mark]:
            cell = misfits[mark][0]
            cause = "has another decimal mark than the rest" if marks[cell] else "is not a number"
            raise self.refusal(first_row(cell), f"{cause}. Correct it, or leave the cell empty")
        if decimal is None and not any(misfits.values()):
            for cell in marks:
                if has_mark(cell, ",") or (doubt_points and has_mark(cell, ".")):
                    raise self.refusal(first_row(cell), "can be read two ways. Give --decimal point or comma")
        # A currency's sign may be left off some cells, but a per cent sign may not.
        first_with_unit = {unit(cell): cell for cell in reversed(marks)}
        if "%" not in first_with_unit:
            first_with_unit.pop("", None)
        if len(first_with_unit) > 1:
            row = max(map(first_row, first_with_unit.values()))
            raise self.refusal(row, "has another unit than the rest. Use one unit")
        values = [written_number(cell, mark) if cell in marks else np.nan for cell in self.cells.texts]
        return np.array(values)[self.cells.codes]


class _Numbering(dict[str, int]):
    """Gives each new key the next number, from 0."""

    def __missing__(self, text: str) -> int:
        self[text] = code = len(self)
        return code
