"""From a table's columns to the matrix that an estimator takes, saying what is left out and why."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, encode
from ngramlab.estimators.features import Standardiser
from ngramlab.runtime.progress import log
from ngramlab.text.inputs import Frame
from ngramlab.text.tables.cells import key
from ngramlab.text.tables.columns import Column
from ngramlab.text.tables.formats import is_frame
from ngramlab.text.tables.table import Table
from ngramlab.text.tables.writing import Columns, beside_own

#: A path, a data frame, or a `Table` opened with settings of its own.
TableSource = Table | Path | str | Frame
#: A column's name, or its number from 1.
Choice = str | int

#: A text column with more values than this is taken for names or prose, and is no predictor unless it is asked for.
MAX_CATEGORIES = 20
#: The most categories of a text column that is asked for by name.
MAX_INDICATORS = 1000
#: Squares and their sums must neither overflow nor vanish.
LARGEST_VALUE = 1e50
_BLOCK_ROWS = 4096
_IDENTIFIER = re.compile(r"id|.*[_ ]id|index|row|unnamed: 0")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?")


@dataclass(frozen=True)
class Variable:
    """A column as numbers or, if it has `categories`, as an indicator for each category but the first."""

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
class UsedRows:
    """Which of a table's rows an analysis used, so that its answers can be put back beside all of them."""

    table_columns: list[Column]
    #: Their indices, from 0.
    indices: Array

    @property
    def lines(self) -> Array:
        return self.table_columns[0].lines[self.indices]

    def beside_table(self, answers: Columns) -> Columns:
        """Return the table's own columns and then the answers, which are empty for a row that was not used."""
        own = {}
        for column in self.table_columns:
            name = column.name if column.name not in own else f"{column.name} ({column.index + 1})"
            own[name] = [value for batch in column.batches for value in batch.values(column.index)]
        added = {}
        for name, values in answers.items():
            spread = np.full(len(self.table_columns[0].lines), None, object)
            spread[self.indices] = values
            added[name] = spread.tolist()
        return beside_own(own, added)


@dataclass(frozen=True)
class Design:
    """The complete rows of a table, as a matrix. The numeric variables come first."""

    variables: list[Variable]
    X: Array
    rows: UsedRows

    @property
    def terms(self) -> list[str]:
        return [term for variable in self.variables for term in variable.terms]

    def encode(self, source: TableSource) -> "Design":
        """Return the complete rows of another table with the same columns."""
        table = open_table(source)
        indices = [table.find(variable.name) for variable in self.variables]
        columns = table.columns()
        values = [variable.values(columns[index]) for variable, index in zip(self.variables, indices, strict=True)]
        gaps = {variable.name: np.isnan(own) for variable, own in zip(self.variables, values, strict=True)}
        kept = _complete_rows(columns[0], gaps, least=1)
        encoded = [(variable, own[kept]) for variable, own in zip(self.variables, values, strict=True)]
        return Design(self.variables, _matrix(encoded), UsedRows(columns, np.flatnonzero(kept)))


class LoadedTable:
    """A whole table in memory. Its `columns` leave out a last row of totals."""

    def __init__(self, source: TableSource) -> None:
        self.table = open_table(source)
        self.columns = self._whole_columns = self.table.columns()
        for column in self.columns:
            (last,) = column.text(np.array([len(column.lines) - 1]))
            if _SUMMARY.fullmatch(key(last)) and len(column.lines) > 1 and column.cells.counts()[last] == 1:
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
        """Return the columns that have one of these names, in the order of the names."""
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
        """Return the matrix of the chosen columns, or of every usable one but `target`, on the complete rows.

        `present` tells which rows have a target. `categories` lets text columns in, as indicators. `constants` keeps
        numeric columns that do not vary. Whatever is left out is logged.
        """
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
        kept = _complete_rows(self.columns[0], gaps, least=2)
        rows = slice(None) if kept.all() else kept  # A slice copies nothing.
        encoded = [found for variable, values in encoded if (found := _varying(variable, values[rows], constants))]
        if not encoded:
            raise InputError(f"{self.table.source} has no usable column left. Add one of numbers, or give --columns.")
        variables = [variable for variable, _ in encoded]
        return Design(variables, _matrix(encoded), UsedRows(self._whole_columns, np.flatnonzero(kept)))

    def _variable(self, column: Column, categories: bool, asked: bool) -> Variable | None:
        """Return how a column enters the matrix. If it cannot, raise if it was `asked` for, or warn and return None."""
        if not asked and (_IDENTIFIER.fullmatch(key(column.name)) or self._numbers_the_rows(column)):
            reason = "it looks like row numbers or identifiers"
        elif column.is_numeric or (asked and not categories):
            return Variable(column.name)
        elif not categories:
            reason = "it is text"
        else:
            found = sorted(filter(None, column.labels.texts), key=key)
            most = MAX_INDICATORS if asked else min(MAX_CATEGORIES, len(column.lines) // 2)
            if 0 < len(found) <= most:
                return Variable(column.name, tuple(found))
            reason = f"it is text with {len(found):,} different values"
        if asked:
            raise InputError(f"Column {column.name!r} cannot be used: {reason}. Leave it out of --columns.")
        log.warning("Left out column %r: %s.", column.name, reason)
        return None

    def _numbers_the_rows(self, column: Column) -> bool:
        """Tell whether this is an unnamed first column of whole numbers, such as a saved data frame's index."""
        return column is self.columns[0] and 0 in self.table.unnamed and all(map(str.isdecimal, column.cells.texts))


def open_table(source: TableSource) -> Table:
    """Return a table, opening it if it is a path or a data frame."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return Table(source)
    if not is_frame(source):
        raise InputError(f"Cannot read a {type(source).__name__} as a table. Give a path or a data frame.")
    return Table.of_frame(source)


def standardised(X: Array) -> Array:
    """Return the columns with the mean 0 and the variance 1, as estimated with n - 1."""
    Z = Standardiser().fit_transform(X)
    Z *= np.sqrt((len(X) - 1) / len(X))
    return Z


def labels_of(column: Column | None, rows: UsedRows) -> list[str] | None:
    """Return a column's label for each used row, or None if there is no column."""
    return None if column is None else column.labels._replace(codes=column.labels.codes[rows.indices]).tolist()


def numbers(column: Column) -> Array:
    """Return a column's numbers. Refuse them if the largest is too large, or too small, to square safely."""
    values = column.numbers()
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > LARGEST_VALUE or 0 < largest < 1 / LARGEST_VALUE:
        cause = f"is beyond the range {1 / LARGEST_VALUE:g} to {LARGEST_VALUE:g}. Use another unit"
        raise column.refusal(int(np.nanargmax(np.abs(values))), cause)
    return values


def _complete_rows(column: Column, gaps: dict[str, Array], least: int) -> Array:
    """Return whether each row has every value, given each variable's gaps and any one column of the table.

    Raise if fewer than `least` rows are complete, and warn of any that are left out.
    """
    kept = np.ones(len(column.lines), bool)
    for gap in gaps.values():
        kept &= ~gap
    where = ", ".join(f"{name!r} ({np.count_nonzero(gap):,})" for name, gap in gaps.items() if gap.any())
    if np.count_nonzero(kept) < least:
        cause = f"values are missing in {where}" if where else "it has one row"
        raise InputError(f"{column.source} has too few complete rows: {cause}. Give more rows.")
    if where:
        counts = f"{(~kept).sum():,} of {len(kept):,}"
        first_line = column.lines[kept.argmin()]
        log.warning("Left out %s rows, first line %s: missing values in %s.", counts, first_line, where)
    return kept


def _varying(variable: Variable, values: Array, constants: bool) -> tuple[Variable, Array] | None:
    """Drop the categories that no complete row has. If the variable is then constant, warn and return None.

    With `constants`, a constant numeric variable is kept.
    """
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
