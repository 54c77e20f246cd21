"""From a table's columns to the matrix that an estimator takes, saying what is left out and why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, encode
from ngramlab.runtime.progress import log
from ngramlab.text.tables.cells import key
from ngramlab.text.tables.columns import Column
from ngramlab.text.tables.table import Table

Source = Table | Path | str
#: A column's name, or its number from 1.
Choice = str | int

#: A text column with more values than this is taken for names or prose, and is no predictor unless it is asked for.
MAX_CATEGORIES = 20
MAX_INDICATORS = 1000
#: Squares and their sums must neither overflow nor vanish.
LARGEST_VALUE = 1e50
_BLOCK_ROWS = 4096
_IDENTIFIER = re.compile(r"id|.*[_ ]id|index|row|unnamed: 0")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?")


@dataclass(frozen=True)
class Variable:
    """A column as numbers or, if it has `categories`, as an indicator for each but the first."""

    name: str
    categories: tuple[str, ...] = ()

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={category}" for category in self.categories[1:]] if self.categories else [self.name]

    def values(self, column: Column) -> Array:
        """Return each cell's number or the index of its category, and NaN for a missing one."""
        if not self.categories:
            return numbers(column)
        code_of = {key(category): float(code) for code, category in enumerate(self.categories)} | {"": np.nan}
        for cell in column.cells.texts:
            if key(cell) not in code_of:
                cause = "was not in the fitted table. Use one of its categories"
                raise column.refusal(column.cells.first_row(cell), cause)
        return np.array([code_of[key(cell)] for cell in column.cells.texts])[column.cells.codes]


@dataclass(frozen=True)
class Design:
    """The complete rows of a table. The numeric variables come first."""

    variables: list[Variable]
    X: Array
    lines: Array
    #: Which of the table's rows these are.
    kept: Array

    @property
    def terms(self) -> list[str]:
        return [term for variable in self.variables for term in variable.terms]

    def encode(self, source: Source) -> tuple[Array, Array]:
        """Return the matrix and the line numbers of another table with the same columns. Every row must be complete."""
        table = open_table(source)
        columns = table.columns([table.find(variable.name) for variable in self.variables])
        encoded = [(v, v.values(column)) for v, column in zip(self.variables, columns, strict=True)]
        for (_, values), column in zip(encoded, columns, strict=True):
            if np.isnan(values).any():
                raise column.refusal(int(np.isnan(values).argmax()), "is missing. Fill it in, or drop the row")
        return _matrix(encoded), columns[0].lines


class Frame:
    """A whole table in memory, without a last row of totals."""

    def __init__(self, source: Source) -> None:
        self.table = open_table(source)
        self.columns = self.table.columns()
        for column in self.columns:
            (last,) = column.text(np.array([len(column.lines) - 1]))
            if _SUMMARY.fullmatch(key(last)) and column.cells.counts()[last] == 1 < len(column.lines):
                log.warning("Left out line %s, %r, as a summary of the rows above.", f"{column.lines[-1]:,}", last)
                self.columns = [column.without_last_row() for column in self.columns]
                break

    def __getitem__(self, choice: Choice) -> Column:
        return self.columns[self.table.find(choice)]

    def chosen(self, choices: Sequence[Choice]) -> list[Column]:
        """Return the columns named, each once. One string may name several, with commas between."""
        names: list[Choice] = []
        for choice in [choices] if isinstance(choices, str) else choices:
            is_one = not isinstance(choice, str) or key(choice) in map(key, self.table.names)
            names += [choice] if is_one else [part.strip() for part in str(choice).split(",")]
        return list(dict.fromkeys(self[name] for name in names))

    def named(self, usual: Sequence[str]) -> list[Column]:
        """Return the columns that have one of these names, likeliest first."""
        return [column for name in usual for column in self.columns if key(column.name) == name]

    def design(
        self,
        choices: Sequence[Choice],
        target: Column | None = None,
        present: Array | None = None,
        *,
        categories: bool = True,
        constants: bool = False,
    ) -> Design:
        """Return the chosen columns, or else every usable one, on the rows where they and the target are `present`."""
        columns = self.chosen(choices) if choices else [column for column in self.columns if column is not target]
        if target in columns:
            raise UsageError(f"{target.name!r} is the target. Leave it out of --columns.")
        gaps = {} if target is None or present is None else {target.name: ~present}
        encoded: list[tuple[Variable, Array]] = []
        for column in sorted(columns, key=lambda column: not column.is_numeric):
            if variable := self._variable(column, categories, asked=bool(choices)):
                values = variable.values(column)
                missing = np.isnan(values)
                if choices or 2 * np.count_nonzero(missing) <= len(missing):
                    gaps[column.name] = missing
                    encoded.append((variable, values))
                else:
                    log.warning("Left out column %r: most of its values are missing.", column.name)
        kept = self._complete_rows(gaps)
        rows = slice(None) if kept.all() else kept
        encoded = [found for variable, values in encoded if (found := _varying(variable, values[rows], constants))]
        if not encoded:
            raise InputError(f"{self.table.source} has no usable column left. Add one of numbers, or give --columns.")
        return Design([variable for variable, _ in encoded], _matrix(encoded), self.columns[0].lines[rows], kept)

    def _variable(self, column: Column, categories: bool, asked: bool) -> Variable | None:
        if not asked and (_IDENTIFIER.fullmatch(key(column.name)) or self._numbers_the_rows(column)):
            reason = "it looks like row numbers or identifiers"
        elif column.is_numeric or (asked and not categories):
            return Variable(column.name)
        else:
            found = sorted(filter(None, column.labels.texts), key=key) if categories else []
            if 0 < len(found) <= (MAX_INDICATORS if asked else min(MAX_CATEGORIES, len(column.lines) // 2)):
                return Variable(column.name, tuple(found))
            reason = f"it is text with {len(found):,} different values" if categories else "it is text"
        if asked:
            raise InputError(f"Column {column.name!r} cannot be used: {reason}. Leave it out of --columns.")
        log.warning("Left out column %r: %s.", column.name, reason)
        return None

    def _numbers_the_rows(self, column: Column) -> bool:
        return column is self.columns[0] and 0 in self.table.unnamed and all(map(str.isdecimal, column.cells.texts))

    def _complete_rows(self, gaps: dict[str, Array]) -> Array:
        lines = self.columns[0].lines
        kept = ~np.any([np.zeros(len(lines), bool), *gaps.values()], axis=0)
        where = ", ".join(f"{name!r} ({np.count_nonzero(gap):,})" for name, gap in gaps.items() if gap.any())
        if np.count_nonzero(kept) < 2:
            cause = f"values are missing in {where}" if where else "it has one row"
            raise InputError(f"{self.table.source} has under two complete rows: {cause}. Give more rows.")
        if where:
            counts = f"{(~kept).sum():,} of {len(kept):,}"
            log.warning("Left out %s rows, first line %s: missing values in %s.", counts, lines[kept.argmin()], where)
        return kept


def open_table(source: Source) -> Table:
    """Return a table, opening it if it is a path."""
    return source if isinstance(source, Table) else Table(source)


def numbers(column: Column) -> Array:
    """Return a column's numbers, if the largest can be squared."""
    values = column.numbers()
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > LARGEST_VALUE or 0 < largest < 1 / LARGEST_VALUE:
        cause = f"is beyond the range {1 / LARGEST_VALUE:g} to {LARGEST_VALUE:g}. Use another unit"
        raise column.refusal(int(np.nanargmax(np.abs(values))), cause)
    return values


def _varying(variable: Variable, values: Array, constants: bool) -> tuple[Variable, Array] | None:
    """Drop the categories that no complete row has, and the variable if it is then constant."""
    if variable.categories:
        seen, values = encode(values.astype(np.int64))
        variable = Variable(variable.name, tuple(variable.categories[i] for i in seen))
    if values.min() < values.max() or (constants and not variable.categories):
        return variable, values
    log.warning("Left out column %r: it is constant.", variable.name)
    return None


def _matrix(encoded: list[tuple[Variable, Array]]) -> Array:
    """Return a column for each term. It is filled in blocks of rows, which stay in the cache."""
    terms: list[Array] = []
    for variable, values in encoded:
        terms += [values == code for code in range(1, len(variable.categories))] if variable.categories else [values]
    X = np.empty((len(terms[0]), len(terms)))
    for low in range(0, len(X), _BLOCK_ROWS):
        np.stack([term[low : low + _BLOCK_ROWS] for term in terms], axis=1, out=X[low : low + _BLOCK_ROWS])
    return X
