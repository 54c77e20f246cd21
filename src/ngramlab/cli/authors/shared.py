"""The options that several commands of `ngram authors` have."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from ngramlab.authorship.settings import MOST_UNLISTED, UNLISTED
from ngramlab.cli import options
from ngramlab.cli.reading import reading_options
from ngramlab.errors import UsageError
from ngramlab.text.reading import Reading

docs = click.argument("docs", nargs=-1, required=True, type=options.INPUT, metavar="DOCS...")
stored_model = options.model("authors.db")
unlisted = click.option(
    "--unlisted",
    type=click.FloatRange(0, MOST_UNLISTED),
    metavar="P",
    help=f"The prior probability that no candidate wrote a text; 0 rules it out.  [default: {UNLISTED}]",
)
background = click.option(
    "--background",
    multiple=True,
    type=options.INPUT,
    metavar="DOCS",
    help="Other writers of the period and genre, who are never an answer but stand for everyone else.",
)


def reading(*, labels: bool = False, lines: bool = False) -> options.Decorator:
    """Add the usual options for reading. Here Project Gutenberg's licence is left out unless it is asked for."""
    gutenberg = click.option(
        "--strip-gutenberg/--keep-gutenberg",
        default=True,
        help="Whether to leave out Project Gutenberg's header and licence.  [default: strip]",
    )

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_reading(reading: Reading, strip_gutenberg: bool, **arguments: Any) -> Any:
            return command(reading=reading | {"strip_gutenberg": strip_gutenberg}, **arguments)

        return reading_options(labels=labels, lines=lines, gutenberg=False)(gutenberg(with_reading))

    return decorate


def refuse_given(names: list[str], reason: str) -> None:
    """Raise if the user gave the option of any of these parameters, since it would have no effect."""
    context = click.get_current_context()
    for parameter in context.command.params:
        if parameter.name in names and context.get_parameter_source(parameter.name) is not ParameterSource.DEFAULT:
            raise UsageError(f"{parameter.opts[-1]} {reason}")
