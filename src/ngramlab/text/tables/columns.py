"""A whole column of a table, as numbers or as labels, with the line of any cell that is at fault."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.text.tables.bulk import Packed, pack_rows
from ngramlab.text.tables.cells import (
    decimal_marks,
    has_mark,
    is_missing,
    label_spellings,
    mostly_numbers,
    unit,
    written_number,
)
from ngramlab.text.tables.delimited import Row


class Notation(NamedTuple):
    """How to read a cell such as 1,234, which fits either decimal mark."""

    #: The mark that was given, or that the table's start shows.
    decimal: str | None
    #: Whether 1.234 is in doubt too, as it is between semicolons.
    doubt_points: bool

    @property
    def sure_mark(self) -> str:
        """The mark that can be taken for the decimal one at sight, if any."""
        return self.decimal or ("" if self.doubt_points else ".")


class Listed(list[Row]):
    """Rows that were read one by one."""

    def rows(self) -> Iterator[Row]:
        return iter(self)


class Block(NamedTuple):
    """A run of rows: their lines, a function from a column and rows to their text, and the numbers found so far."""

    lines: Array
    text: Callable[[int, Array], list[str]]
    #: A row a column, with NaN for each cell that has still to be read.
    values: Array


class Coded(NamedTuple):
    """Distinct texts, and for each row the index of its own."""

    texts: list[str]
    codes: Array

    def counts(self) -> dict[str, int]:
        return dict(zip(self.texts, np.bincount(self.codes, minlength=len(self.texts)).tolist(), strict=True))

    def tolist(self) -> list[str]:
        return np.array(self.texts, object)[self.codes].tolist()

    def first_row(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts.index(text)))


def read_block(notation: Notation, run: Listed | Packed) -> Block:
    """Return a run of rows in the form that columns keep."""
    packed: Any = run
    if isinstance(run, Listed):
        numbers, rows = zip(*run, strict=True)
        lines = np.array(numbers)
        if (packed := pack_rows(lines, rows)) is None:
            columns = np.array(rows, dtype="T").T
            return Block(lines, lambda j, at: columns[j, at].tolist(), np.broadcast_to(np.nan, columns.shape))
    return Block(packed.lines, packed.text, packed.numbers(notation.sure_mark))


@dataclass(frozen=True, eq=False)
class Column:
    """The cells at one `index` of a table's `blocks`, with the line of each."""

    name: str
    index: int
    blocks: Sequence[Block]
    lines: Array
    source: str
    notation: Notation

    @classmethod
    def of_blocks(
        cls, blocks: list[Block], names: Mapping[int, str], source: str, notation: Notation
    ) -> list["Column"]:
        """Return the column at each index of `names`."""
        lines = np.concatenate([block.lines for block in blocks])
        return [cls(name, index, blocks, lines, source, notation) for index, name in names.items()]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of the values are numbers."""
        step = len(self.lines) // 1000 + 1
        if 2 * sum(np.count_nonzero(~np.isnan(b.values[self.index, ::step])) for b in self.blocks) > 1000:
            return True
        return mostly_numbers(self.text(np.arange(0, len(self.lines), step)))

    @cached_property
    def cells(self) -> Coded:
        """The text of every cell, in the order of first appearance."""
        code_of, codes = _Numbering(), []
        for block in self.blocks:
            texts = block.text(self.index, np.arange(len(block.lines)))
            codes.append(np.fromiter(map(code_of.__getitem__, texts), np.int64, len(texts)))
        return Coded(list(code_of), np.concatenate(codes))

    @cached_property
    def labels(self) -> Coded:
        """The cells as labels, sorted. See `merge_labels`."""
        spellings = label_spellings(self.cells.counts())
        code_of = {label: code for code, label in enumerate(sorted(set(spellings.values())))}
        return Coded(list(code_of), np.array([code_of[label] for label in spellings.values()])[self.cells.codes])

    def numbers(self) -> Array:
        """Return the cells as numbers, with NaN for a missing value. Any other text is an error."""
        values = np.concatenate([block.values[self.index, : len(block.lines)] for block in self.blocks])
        unread = np.flatnonzero(np.isnan(values))
        try:
            values[unread] = _plain_numbers(self.text(unread), self.notation.sure_mark)
        except ValueError:
            values = self._written_numbers()
        if np.isinf(values).any():
            raise self.refusal(int(np.isinf(values).argmax()), "is not finite. Correct it, or leave the cell empty")
        return values

    def text(self, rows: Array) -> list[str]:
        """Return the cells in these rows, which are in rising order."""
        starts = np.cumsum([0, *(len(block.lines) for block in self.blocks)])
        cuts, texts = np.searchsorted(rows, starts), []
        for b in np.flatnonzero(np.diff(cuts)).tolist():
            texts += self.blocks[b].text(self.index, rows[cuts[b] : cuts[b + 1]] - starts[b])
        return texts

    def without_last_row(self) -> "Column":
        last = self.blocks[-1]._replace(lines=self.blocks[-1].lines[:-1])
        return replace(self, blocks=[*self.blocks[:-1], last][: None if len(last.lines) else -1], lines=self.lines[:-1])

    def refusal(self, row: int, cause: str) -> InputError:
        """Return the error for one cell. `cause` follows its line, text and column, and gives the next step."""
        cell = self.text(np.array([row]))[0].strip()[:40]
        return InputError(f"Line {self.lines[row]:,} of {self.source}: {cell!r} in column {self.name!r} {cause}.")

    def _written_numbers(self) -> Array:
        """Read numbers with units, brackets or marks between thousands, all of them by the same rule."""
        (decimal, doubt_points), first_row = self.notation, self.cells.first_row
        marks = {cell: decimal_marks(cell) for cell in self.cells.texts if not is_missing(cell)}
        misfits = {mark: [cell for cell, fitting in marks.items() if mark not in fitting] for mark in ".,"}
        mark = min(".,", key=lambda mark: (len(misfits[mark]), mark != (decimal or ".")))
        for cell in misfits[mark]:
            cause = "has another decimal mark than the rest" if marks[cell] else "is not a number"
            raise self.refusal(first_row(cell), f"{cause}. Correct it, or leave the cell empty")
        if not any(misfits.values()) and decimal is None:
            for cell in marks:
                if has_mark(cell, ",") or (doubt_points and has_mark(cell, ".")):
                    raise self.refusal(first_row(cell), "can be read two ways. Give --decimal point or comma")
        units = {unit(cell): cell for cell in reversed(marks)}
        if len(units) > 1 and ("%" in units or len(units.keys() - {""}) > 1):
            raise self.refusal(max(map(first_row, units.values())), "has another unit than the rest. Use one unit")
        values = [written_number(cell, mark) if cell in marks else np.nan for cell in self.cells.texts]
        return np.array(values)[self.cells.codes]


class _Numbering(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = code = len(self)
        return code


def _plain_numbers(texts: list[str], mark: str) -> list[float]:
    """Use Python's quick parser, or raise ValueError where it might differ from `_written_numbers`."""
    joined = "".join(texts)
    if "_" in joined or (mark != "." and "." in joined):  # Python would read 1_0 as 10.
        raise ValueError
    texts = [text.replace(",", ".") for text in texts] if mark == "," else texts
    with suppress(ValueError):
        return list(map(float, texts))
    return [np.nan if is_missing(text) else float(text) for text in texts]
