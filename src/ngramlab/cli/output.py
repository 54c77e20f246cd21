"""Printing. Results go to stdout, notes and progress to stderr, and users' text never acts on the terminal."""

import json
import logging
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import click

from ngramlab.runtime.progress import Advance

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_json(record: Any) -> None:
    """Print a dataclass or a dict as one line of JSON, with `null` for a number that is not finite."""
    sys.stdout.write(json.dumps(_plain(record)) + "\n")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns: text on the left, numbers on the right. Without headers, print the rows alone."""
    from rich.cells import cell_len

    columns = zip(*([headers] if headers else []), *rows, strict=True)
    padded = []
    for values in columns:
        texts = [cell(value) for value in values]
        lengths = [len(text) if text.isascii() else cell_len(text) for text in texts]
        width = max(lengths)
        gaps = [" " * (width - length) for length in lengths]
        body = values[1:] if headers else values
        if any(isinstance(value, str) and value for value in body):
            padded.append([text + gap for text, gap in zip(texts, gaps, strict=True)])
        else:
            padded.append([gap + text for text, gap in zip(texts, gaps, strict=True)])
    lines = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    if headers:
        click.secho(lines.pop(0), bold=True)
    if lines:
        click.echo("\n".join(lines), color=True)  # No colour is left to strip, and looking for it is slow.


def print_line(text: str = "") -> None:
    """Print one line of a result."""
    click.echo(printable(text))


def cell(value: Any) -> str:
    """Return a value as a table shows it: whole numbers with separators, others to six significant digits."""
    if isinstance(value, str):
        return printable(value)
    value = _plain(value)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:,.6g}"
    return printable(str(value))


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, except those in `keep`, so that a terminal shows them instead of obeying them."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


class NoteHandler(logging.Handler):
    """Prints the library's notes."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Advance]:
    """Show a bar while the block runs, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    bars = _bars()
    task = bars.add_task(printable(description), total=total)
    bars.start()
    try:
        yield lambda amount: bars.advance(task, amount)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


@cache
def _bars() -> Any:
    """Return the one `rich` display that all progress bars share."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


def _plain(value: Any) -> Any:
    """Return a value in JSON's types, at any depth. NaN and infinity become None, and an unknown type its `str`."""
    if type(value) in (str, int):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else str(value)
