"""The options that settle how inputs are read. They are the same in every command."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ngramlab.cli import options
from ngramlab.text.formats.catalogue import FORMATS
from ngramlab.text.reading import checked

Command = Callable[..., Any]

_WORDS = {"tab": "\t", r"\t": "\t", "space": " ", "point": ".", "comma": ",", "semicolon": ";"}


def _spelt_out(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    """Turn the name of a character that is hard to type into the character."""
    return _WORDS.get(value, value) if value else value


def _conditions(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the values that --where allows in each column."""
    values: dict[str, list[str]] = {}
    for condition in given:
        column, equals, value = condition.partition("=")
        if not (column and equals):
            raise click.BadParameter(f"{condition!r} names no column. Write it as author=Tom.")
        values.setdefault(column, []).append(value)
    return values


_OPTIONS = {
    "format": click.option(
        "--format", metavar="NAME", help=f"{', '.join(FORMATS)}. 'text' reads a file as it stands.  [default: detected]"
    ),
    "encoding": options.encoding,
    "text_column": click.option(
        "--text-column",
        metavar="NAME",
        multiple=True,
        help="The column or JSON field of text, by name or number. Repeat to join several.  [default: detected]",
    ),
    "where": click.option(
        "--where",
        metavar="COLUMN=VALUE",
        multiple=True,
        callback=_conditions,
        help="Read only such rows, as in author=Tom. Repeat for more values or columns.",
    ),
    "label_column": click.option(
        "--label-column",
        metavar="NAME",
        multiple=True,
        help="The column of labels. Repeat for several, of tags or of 0 and 1.  [default: detected]",
    ),
    "label_separator": click.option(
        "--label-separator",
        metavar="MARK",
        callback=_spelt_out,
        help="What separates several labels in a cell, or 'none'.  [default: detected]",
    ),
    "lines": click.option("--lines", is_flag=True, help="Take each line or paragraph as a text of its own."),
    "delimiter": click.option(
        "--delimiter",
        metavar="CHARACTER",
        callback=_spelt_out,
        help="What separates cells, or 'tab'.  [default: detected]",
    ),
    "decimal": click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        callback=_spelt_out,
        help="The decimal mark.  [default: detected]",
    ),
    "header": click.option(
        "--header/--no-header", default=None, help="Whether a row names the columns.  [default: detected]"
    ),
    "sheet": click.option(
        "--sheet", "--table", "sheet", metavar="NAME", help="A workbook's sheet or a database's table."
    ),
    "strip_gutenberg": click.option(
        "--strip-gutenberg", is_flag=True, help="Leave out Project Gutenberg's header and licence."
    ),
}


def reading_options(
    *, labels: bool = False, several_labels: bool = False, lines: bool = False, gutenberg: bool = True
) -> Callable[[Command], Command]:
    """Add the options for reading text, and pass those that were given as `reading`, a `text.reading.Reading`.

    A command that learns from or checks `labels` gets the options for them too, and one that can take `lines` as its
    documents gets that one. The record stream refuses an option that applies to none of the inputs.
    """
    wanted = {"label_column": labels or several_labels, "label_separator": several_labels, "lines": lines}
    wanted["strip_gutenberg"] = gutenberg
    names = [name for name in _OPTIONS if wanted.get(name, name != "decimal")]
    return _gathered(names, "reading", checked)


def layout_options(command: Command) -> Command:
    """Add the options for a table that is read for its numbers, and pass them as `layout`: keywords of `Table`."""
    return _gathered(["format", "encoding", "delimiter", "decimal", "header", "sheet"], "layout", dict)(command)


def _gathered(names: list[str], parameter: str, convert: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Return a decorator that adds these options, and hands the command all their values in one parameter."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(*positional: Any, **arguments: Any) -> Any:
            values = {name: arguments.pop(name) for name in names}
            return command(*positional, **{parameter: convert(values)}, **arguments)

        decorated: Command = gathering
        for name in reversed(names):
            decorated = _OPTIONS[name](decorated)
        return decorated

    return decorate
