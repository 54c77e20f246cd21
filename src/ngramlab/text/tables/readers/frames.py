"""Data frames of any library, through narwhals."""

from collections.abc import Iterator, Sequence
from typing import Any

from ngramlab.errors import InputError
from ngramlab.text.tables.batch import SAMPLE_ROWS, TableBatch, TableReader

_BATCH_ROWS = 1 << 13


class FrameBatch(TableBatch):
    """Some rows of a narwhals frame."""

    def __init__(self, names: Sequence[str], lines: Sequence[int], frame: Any) -> None:
        super().__init__(names, lines)
        self._frame = frame

    def values(self, column: int) -> list[Any]:
        series = self._frame[:, column]
        if not series.null_count():
            return series.to_list()
        # pandas has several values that stand for none.
        pairs = zip(series.to_list(), series.is_null().to_list(), strict=True)
        return [None if is_null else value for value, is_null in pairs]

    def take(self, rows: Sequence[int]) -> "FrameBatch":
        return FrameBatch(self.names, [self.lines[i] for i in rows], self._frame[list(rows), :])


class FrameReader(TableReader):
    """A data frame, without its index. A lazy frame is computed whole."""

    def __init__(self, native: Any) -> None:
        import narwhals.stable.v1 as nw

        try:
            frame = nw.from_native(native)
        except (TypeError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"The data frame cannot be read ({cause}). Give one of its columns.") from None
        self._frame = frame.lazy().collect() if isinstance(frame, nw.LazyFrame) else frame
        self.names = [str(name) for name in self._frame.columns]
        self.sample = self._rows(0, SAMPLE_ROWS)

    def batches(self, only: Sequence[int] | None) -> Iterator[TableBatch]:
        return (self._rows(start, _BATCH_ROWS) for start in range(0, len(self._frame), _BATCH_ROWS))

    def _rows(self, start: int, count: int) -> TableBatch:
        part = self._frame[start : start + count]
        return FrameBatch(self.names, range(start + 1, start + 1 + len(part)), part)
