"""How `stats` and `entropy` print for a person. A file or a pipe gets only the result's main table."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ngramlab.cli.output import print_line, print_table
from ngramlab.cli.results import Results

Result = TypeVar("Result")
Rows = Sequence[Sequence[Any]]


class Layout:
    """Lines and tables, with a gap before each table. It leaves out the main table if that has gone elsewhere."""

    def __init__(self, shows_main_table: bool) -> None:
        self.shows_main_table = shows_main_table
        self._is_empty = True

    def line(self, text: str) -> None:
        print_line(text)
        self._is_empty = False

    def table(self, headers: Sequence[str], rows: Rows, title: str = "") -> None:
        """Print a table, without any column that has no value in any row."""
        if not rows:
            return
        if not self._is_empty:
            print_line()
        if title:
            print_line(title)
        kept = [j for j in range(len(rows[0])) if any(row[j] is not None for row in rows)]
        print_table([headers[j] for j in kept] if headers else [], [[row[j] for j in kept] for row in rows])
        self._is_empty = False

    def main_table(self, headers: Sequence[str], rows: Rows, title: str = "") -> None:
        """Print a part of the main table, unless a file or a pipe has already been given those figures."""
        if self.shows_main_table:
            self.table(headers, rows, title)


def show(result: Result, results: Results, lay_out: Callable[[Layout, Result], None]) -> None:
    """Write a result's table to the file or pipe, if there is one, and lay the rest out to be read."""
    from ngramlab.text.tables.results import as_columns

    if not results.for_reading:
        results.write(as_columns(result))
    with results.commentary():
        lay_out(Layout(results.for_reading), result)


def rounded(value: float | None, places: int = 3) -> float | None:
    return None if value is None else round(float(value), places) + 0.0  # Adding zero turns -0.0 into 0.0.


def significant(value: float) -> float:
    """Round to two significant digits."""
    return float(f"{value:.2g}")
