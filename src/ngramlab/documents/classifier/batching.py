"""The inputs to be classified, in runs that are long enough to be quick and short enough to fit in memory."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ngramlab.text.batches import Batch
from ngramlab.text.records import RecordStream

#: A run ends once it reaches any of these: characters, texts, or probabilities (texts times labels).
_MOST_CHARS, _MOST_TEXTS, _MOST_PROBABILITIES = 16 << 20, 100_000, 1 << 21


class Rows(NamedTuple):
    """Some consecutive records of a batch."""

    batch: Batch
    span: slice

    @property
    def texts(self) -> list[str]:
        return self.batch.texts[self.span]

    def names(self) -> list[str]:
        return self.batch.names()[self.span]

    def own_columns(self) -> dict[str, Any]:
        """Return a table's own columns, or else each record's source and text."""
        return {name: values[self.span] for name, values in self.batch.own_columns().items()}


def runs(stream: RecordStream, labels: int) -> Iterator[list[Rows]]:
    """Yield the stream's records in runs. Each distinct word is processed once a run, so long runs are quicker.

    A live pipe's batches are not held back, since whoever writes to it may be waiting for the answers.
    """
    is_live = stream.opener.live and bool(stream.files) and not stream.can_reread
    most_texts = min(_MOST_TEXTS, _MOST_PROBABILITIES // labels)
    run: list[Rows] = []
    texts = chars = 0
    for batch in stream.batches():
        for start in range(0, len(batch), most_texts):
            run.append(rows := Rows(batch, slice(start, start + most_texts)))
            texts += len(rows.texts)
            chars += sum(map(len, rows.texts))
            if is_live or texts >= most_texts or chars >= _MOST_CHARS:
                yield run
                run, texts, chars = [], 0, 0
    if run:
        yield run


def texts_of(run: list[Rows]) -> list[str]:
    return [text for rows in run for text in rows.texts]
