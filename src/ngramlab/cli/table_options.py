"""The options that settle how a table is read, for every command that takes one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ngramlab.cli import options

_WORDS = {"tab": "\t", r"\t": "\t", "space": " ", "point": ".", "comma": ",", "semicolon": ";"}
_OPTIONS = (
    options.encoding,
    click.option("--delimiter", metavar="CHARACTER", help="What separates cells, or 'tab'.  [default: detected]"),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark.  [default: detected]"),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns.  [default: detected]"),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet.  [default: the largest]"),
)


def table_layout(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and pass them on as `layout`: the keyword arguments of `Table`, with `encoding`."""

    @wraps(command)
    def with_layout(**arguments: Any) -> Any:
        layout = {name: arguments.pop(name) for name in ("encoding", "delimiter", "decimal", "header", "sheet")}
        layout |= {name: _WORDS.get(layout[name], layout[name]) for name in ("delimiter", "decimal")}
        return command(layout=layout, **arguments)

    for option in reversed(_OPTIONS):
        with_layout = option(with_layout)
    return with_layout
