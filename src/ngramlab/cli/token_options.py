"""The options that say what a token is. They are the arguments of `Tokenizer.of`."""

from typing import Any

import click

from ngramlab.cli.options import Decorator
from ngramlab.text.tokens import SPLITS, UNITS

alphabet = click.option("--alphabet", metavar="SET", help="Keep only these characters, such as a-z, and spaces.")
lowercase = click.option("--lowercase", is_flag=True, help="Ignore case.")
pretokenized = click.option("--pretokenized", is_flag=True, help="A sentence a line, split at white space, unchanged.")
tokenizer = click.option(
    "--tokenizer",
    type=click.Path(),
    metavar="FILE",
    help="Use subwords: a tokenizer.json or a SentencePiece model. The model keeps a copy.",
)


def unit(default: str = "word") -> Decorator:
    """Return the `--unit` option. `default` is only shown in the help: the library applies it."""
    return click.option("--unit", type=click.Choice(UNITS), help=f"What a token is.  [default: {default}]")


def split(default: str | None = "auto") -> Decorator:
    """Return the `--split` option. If `default` is None, text is one stream unless it is pretokenized."""
    help_text = f"Where sentences end.  [default: {default or 'none'}]"
    return click.option("--split", type=click.Choice(SPLITS), default=default, help=help_text)


def every(command: Any) -> Any:
    """Add all of these options."""
    for option in (tokenizer, alphabet, lowercase, split(), pretokenized, unit()):
        command = option(command)
    return command
