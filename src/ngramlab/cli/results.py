"""Where a command's table goes: to the file that `-o` names, to JSON, down a pipe, or to a person at a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stdout
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ngramlab.cli import options, output, streams
from ngramlab.errors import UsageError
from ngramlab.text.tables.writing import Columns, Layout, Write, as_list, is_plain_numbers, table_writer


class Results:
    """The destination of the one table that a command gives as its answer."""

    def __init__(self, as_json: bool, path: Path | None, write: Write) -> None:
        self.as_json = as_json
        #: The file that `-o` names.
        self.path = path
        #: Adds rows to the table. Call it once or more, each time with the same column names.
        self.write = write

    @property
    def for_reading(self) -> bool:
        """Whether a person will read the table, so that a command may lay it out in its own way."""
        return not (self.as_json or self.path) and streams.is_terminal()

    def commentary(self) -> AbstractContextManager[Any]:
        """Return a context for printing whatever surrounds the table. It goes to stderr if it would spoil the table."""
        is_clear = self.path or self.for_reading
        return nullcontext() if is_clear else redirect_stdout(sys.stderr)


def table_options(name: str) -> options.Decorator:
    """Add `--json`, `-o` and `--replace`, and pass the command `results`. `name` is that of a sheet or an SQL table."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_results(as_json: bool, output_path: Path | None, replace: bool, **arguments: Any) -> Any:
            if as_json and output_path:
                raise UsageError("--json prints, and -o writes a file. For both in one, end the file's name in .jsonl.")
            if replace and not output_path:
                raise UsageError("--replace concerns the file that -o names. Give -o, or leave it out.")
            with opened(name, as_json, output_path, replace) as results:
                return command(results=results, **arguments)

        to_file = click.option("-o", "--output", "output_path", type=options.OUTPUT, help=options.TABLE_FILE_HELP)
        return options.as_json(to_file(options.replace(with_results)))

    return decorate


@contextmanager
def opened(name: str, as_json: bool, path: Path | None = None, replace: bool = False) -> Iterator[Results]:
    """Yield the `Results` for a table. A command whose `-o` names a model uses this in place of `table_options`."""
    with ExitStack() as stack:
        if path:
            from ngramlab.store.files import created_table

            write = stack.enter_context(created_table(path, name, replace))
        elif as_json:
            write = _print_json_lines
        elif streams.is_terminal():
            write = _aligned_writer()
        else:
            write = _pipe_writer(stack.enter_context(table_writer(sys.stdout.buffer, name, Layout("tsv"))))
        yield Results(as_json, path, write)


def _print_json_lines(columns: Columns) -> None:
    for row in zip(*map(as_list, columns.values()), strict=True):
        output.print_json(dict(zip(columns, row, strict=True)))
    sys.stdout.flush()


def _aligned_writer() -> Write:
    """Return a writer of aligned columns for a terminal. Only its first call prints the header."""
    is_first = True

    def write(columns: Columns) -> None:
        nonlocal is_first
        output.print_table(list(columns) if is_first else (), zip(*map(as_list, columns.values()), strict=True))
        is_first = False

    return write


def _pipe_writer(write_tsv: Write) -> Write:
    """Wrap a TSV writer so that it escapes control characters and flushes. A pipe often ends at a terminal."""

    def spelt(values: Any) -> Any:
        if is_plain_numbers(values):
            return values
        return [output.printable(value) if isinstance(value, str) else value for value in as_list(values)]

    def write(columns: Columns) -> None:
        write_tsv({output.printable(name): spelt(values) for name, values in columns.items()})
        sys.stdout.flush()

    return write
