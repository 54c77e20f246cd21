"""Writing the records that were kept: lines exactly as they came, and a table as a table with all its columns."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.lm.filter.judging import Outcome, Verdicts
from ngramlab.store.files import created, created_table
from ngramlab.text.batches import Batch
from ngramlab.text.formats.catalogue import FORMAT_OF_SUFFIX
from ngramlab.text.opened import Input
from ngramlab.text.streams import format_suffix
from ngramlab.text.tables.writing import Columns, Layout, beside_own, json_text, table_writer, written_format

#: The name of the sheet or SQL table that is written.
_TABLE_NAME = "kept"
#: A cross-entropy is capped at this many bits, so that its perplexity is a finite number.
_MOST_BITS = 1000


class Form(NamedTuple):
    """The form in which one input's records are written: rows with these columns, or else lines."""

    source: str
    layout: Layout | None = None
    columns: tuple[str, ...] = ()
    #: Whether the lines are JSON objects.
    is_json: bool = False


class Output:
    """One file of kept records. `figures` names what to add to each record, from "perplexity" and "difference"."""

    def __init__(self, target: Path | IO[bytes], overwrite: bool, figures: Sequence[str] = ()) -> None:
        self._target, self._overwrite, self._figures = target, overwrite, figures
        self._format = _named_format(target) if isinstance(target, Path) else None
        self._first: Form | None = None
        self._stack = ExitStack()

    def __enter__(self) -> "Output":
        if self._format != "sqlite":
            target = self._target
            self._file = (
                self._stack.enter_context(created(target, self._overwrite)) if isinstance(target, Path) else target
            )
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.__exit__(*error)  # type: ignore[arg-type]

    def form_of(self, opened: Input) -> Form:
        """Settle how an input is written. Call this before its records are taken."""
        table = opened.table
        if table is None:
            return Form(opened.name, Layout(self._format), ("text",)) if self._format else Form(opened.name)
        if table.sample.stored is not None and self._format in (None, "jsonl", "json"):
            return Form(opened.name, is_json=True)
        is_delimited = opened.format in ("csv", "tsv")
        layout = Layout(self._format or (opened.format if is_delimited else "jsonl"))
        if layout.format == opened.format and is_delimited:
            layout = replace(layout, delimiter=table.delimiter, header=table.has_header, verbatim=True)
        return Form(opened.name, layout, tuple(table.complete_names()))

    def write(self, form: Form, batch: Batch, verdicts: Verdicts) -> None:
        """Write those of a batch's records that were kept."""
        self._start(form)
        rows = np.flatnonzero(verdicts["outcome"] == Outcome.KEPT).tolist()
        figures = self._figures_of(verdicts[rows])
        if form.layout:
            self._write_rows(beside_own(_own_columns(batch, rows, form.layout), figures))
            return
        stored = batch.stored()
        lines = [stored[i] for i in rows] if stored else [_as_line(batch.texts[i]) for i in rows]
        if figures:
            own_figures = (dict(zip(figures, values, strict=True)) for values in zip(*figures.values(), strict=True))
            lines = [_annotated(line, form.is_json, own) for line, own in zip(lines, own_figures, strict=True)]
        self._file.write(b"".join(lines))

    def _start(self, form: Form) -> None:
        """Open the table's writer for the first input's form. Raise if a later input has other columns."""
        first = self._first
        if first is None:
            self._first = form
            if form.layout and isinstance(self._target, Path) and self._format == "sqlite":
                self._write_rows = self._stack.enter_context(created_table(self._target, _TABLE_NAME, self._overwrite))
            elif form.layout:
                self._write_rows = self._stack.enter_context(table_writer(self._file, _TABLE_NAME, form.layout))
        elif form.columns != first.columns:
            raise UsageError(
                f"{form.source} and {first.source} have different columns, so one file cannot hold both. "
                "Give -o a folder, such as kept/."
            )

    def _figures_of(self, verdicts: Verdicts) -> Columns:
        values = {"perplexity": 2.0 ** np.minimum(verdicts["bits"], _MOST_BITS), "difference": verdicts["rank"]}
        return {f"ngram_{name}": np.ascontiguousarray(values[name]) for name in self._figures}


def writable_name(path: Path) -> Path:
    """Return an input's name, with another suffix added if its own format is one that can only be read."""
    format = FORMAT_OF_SUFFIX.get(format_suffix(path))
    if format is None or written_format(path):
        return path
    if format in ("excel", "eml", "mbox"):
        return path.with_name(path.name + (".xlsx" if format == "excel" else ".jsonl"))
    return path.with_name(f"{path.name}.txt")


def _named_format(path: Path) -> str | None:
    """Return the format of table that an output's name asks for. With none, records keep their own form."""
    if writable_name(path) != path:
        raise UsageError(
            f"Records cannot be written as {format_suffix(path)}. "
            "End the name in .txt, .csv, .tsv, .jsonl, .parquet, .xlsx or .db."
        )
    return written_format(path)


def _own_columns(batch: Batch, rows: list[int], layout: Layout) -> Columns:
    """Return some of a batch's rows with all their columns. A plain line has only `text`."""
    table = batch.table_rows
    if table is None:
        return {"text": [batch.texts[i] for i in rows]}
    if layout.format in ("parquet", "arrow", "json", "jsonl"):
        # These keep types and nesting. The types are judged from all rows, since few or none may be kept.
        kept = table.to_arrow().take(np.array(rows, np.int64))
        return dict(zip(kept.schema.names, kept.columns, strict=True))
    kept_rows = table.take(rows)
    return {name: kept_rows.values(column) for column, name in enumerate(table.names)}


def _as_line(text: str) -> bytes:
    return " ".join(text.splitlines()).encode(errors="replace") + b"\n"


def _annotated(line: bytes, is_json: bool, figures: dict[str, float]) -> bytes:
    """Return a line with figures added: as its last keys in JSON, and otherwise after tabs."""
    end = len(line.rstrip(b"\r\n"))
    if is_json:
        cut, added = line.rindex(b"}"), b"," + json_text(figures).removeprefix(b"{")
    else:
        cut, added = end, b"".join(b"\t%.6g" % value for value in figures.values())
    return b"".join((memoryview(line)[:cut], added, line[end:]))  # A long line is copied only once.
