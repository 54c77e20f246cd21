"""The options that settle how documents are read and which features they get."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ngramlab.cli import options
from ngramlab.cli.table_options import table_layout

KERNELS = click.Choice(["cosine", "intersection", "jaccard", "rbf"])

docs = click.argument("docs", nargs=-1, required=True, type=options.INPUT, metavar="DOCS...")
arguments = click.argument("arguments", nargs=-1, metavar="[INPUT]...")
weighting = click.option("--weighting", type=click.Choice(["tfidf", "count", "binary"]), help="What a count becomes.")


def reading(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and pass them on as `reading`: the keyword arguments of `read_documents`."""

    @wraps(command)
    def with_reading(layout: dict[str, Any], **arguments: Any) -> Any:
        own = {name: arguments.pop(name) for name in ("text_column", "label_column", "lines")}
        return command(reading=layout | own, **arguments)

    decorated = table_layout(with_reading)
    for option in (
        click.option("--lines", is_flag=True, help="Take each line of a plain file as a document."),
        click.option("--label-column", metavar="NAME", help="By name, or by number from 1.  [default: detected]"),
        options.text_column,
    ):
        decorated = option(decorated)
    return decorated


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Leave out the options that the user left out, so that the library's defaults hold."""
    return {name: value for name, value in settings.items() if value is not None and value is not False}


def orders(name: str, help: str) -> Callable[[Any], Any]:
    """Return an option that takes n-gram orders, such as 2 or 1-3, and gives the lowest and the highest."""

    def parse(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
        if value is None:
            return None
        if not (found := re.fullmatch(r"(\d{1,3})(?:[-,](\d{1,3}))?", value)):
            raise click.BadParameter(f"{value!r} is no range of orders. Give one such as 1-2, or 1.")
        return int(found[1]), int(found[2] or found[1])

    return click.option(name, metavar="N-M", callback=parse, help=help)
