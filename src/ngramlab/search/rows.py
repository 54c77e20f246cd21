"""What the results of a search share: each is a sequence of rows, with a few figures of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, TypeVar, overload

from ngramlab.display import Displayed
from ngramlab.errors import UsageError

Row = TypeVar("Row")

_LARGEST_SETTING = 10**12


@dataclass(frozen=True)
class Rows(Displayed, Sequence[Row]):
    #: The dataclass of a row.
    ROW: ClassVar[type]
    rows: list[Row]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...
    def __getitem__(self, at: int | slice) -> Row | list[Row]:
        return self.rows[at]

    def as_columns(self) -> dict[str, list[Any]]:
        """Return the table that the command writes."""
        return columns_of(self.ROW, self.rows)


def columns_of(kind: type, rows: Sequence[Any]) -> dict[str, list[Any]]:
    """Return dataclasses of one kind as a table, which has its columns even if it has no rows."""
    return {name: [getattr(row, name) for row in rows] for name in column_names(kind)}


def column_names(kind: type) -> list[str]:
    """Return a dataclass's fields, without those that are hidden from its repr."""
    return [field.name for field in fields(kind) if field.repr]


def require_positive(**settings: int | None) -> None:
    """Refuse a setting that is given, but is no whole number in range."""
    for name, value in settings.items():
        if value is not None and not (isinstance(value, Integral) and 1 <= value <= _LARGEST_SETTING):
            raise UsageError(f"{name} cannot be {value!r}. Give a whole number from 1 to {_LARGEST_SETTING:,}.")
